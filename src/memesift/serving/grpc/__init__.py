"""The gRPC API. To add a method, see `proto/`, `server.py` and `auth/roles.py`."""
