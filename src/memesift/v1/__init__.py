"""gRPC stubs, generated from proto/memesift/v1/moderation.proto by `make proto`."""
