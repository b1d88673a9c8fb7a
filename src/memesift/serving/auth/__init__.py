"""Authentication, roles and limits, which are checked before every HTTP route and gRPC method."""
