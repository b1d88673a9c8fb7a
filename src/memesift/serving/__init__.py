"""The service: the gateway process that callers reach, and the TorchServe handler that scores for it.

A request enters through `http/` or `grpc/`, passes the guards in `auth/`, and reaches `gateway/service.py`. It waits in
the queue in `runtime/`, which sends batches to `handler.py` and `worker/` inside TorchServe.
"""
