"""Who may call, and how much: what stands before every HTTP route and gRPC method."""
