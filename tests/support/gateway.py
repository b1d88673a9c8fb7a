"""The real gateway, in a thread of this process, with a stand-in for TorchServe that allows every meme."""

import asyncio
import socket
import threading
import uuid
from contextlib import contextmanager
from functools import partial
from types import SimpleNamespace

import grpc
import httpx

from memesift.home import Home
from memesift.schema.settings import Settings
from memesift.serving.auth.context import AccessContext
from memesift.serving.gateway.server import http_server
from memesift.serving.gateway.service import Service
from memesift.serving.grpc.server import GrpcServer
from memesift.v1.moderation_pb2_grpc import ModerationServiceStub
from memesift_client.replies import Verdict
from tests.support.service import wait_until


def bearer(secret):
    return {"authorization": f"Bearer {secret}"}


def metadata(secret):
    return tuple(bearer(secret).items())


def grpc_code(call):
    """Returns gRPC's status and our error code if the call fails, and otherwise `ok`."""
    try:
        call()
    except grpc.RpcError as failure:
        return failure.code().name, dict(failure.trailing_metadata()).get("memesift-code")
    return "ok"


@contextmanager
def gateway(folder, **settings):
    """Yields the running gateway. `scored` lists the memes that reached the queue, which wait while `go` is clear."""
    home = Home(Settings.load(home=folder, **settings))
    service = Service(home)
    access, listener = AccessContext(service), socket.create_server(("127.0.0.1", 0))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    http = http_server(service, access, None)
    running = SimpleNamespace(home=home, service=service, access=access, scored=[], go=threading.Event())
    running.go.set()

    async def classify(items):
        running.scored += items
        while not running.go.is_set():
            await asyncio.sleep(0.01)
        allowed = partial(Verdict, score=0.1, hateful=False, decision="allow", model_version="1")
        return [item if hasattr(item, "error") else allowed(id=uuid.uuid4().hex, ref=item.ref) for item in items]

    async def serve():
        rpc = GrpcServer(service, access, "127.0.0.1:0", None, stopping := asyncio.Event())
        running.grpc_port = rpc.port
        following, answering = (
            asyncio.create_task(access.key_cache.refresh_periodically()),
            asyncio.create_task(rpc.serve(0)),
        )
        await http.serve([listener])
        stopping.set()
        await answering
        following.cancel()

    service.queue.classify, service.supervisor.check_ready = classify, lambda: None
    thread = threading.Thread(target=lambda: asyncio.run(serve()))
    thread.start()
    try:
        wait_until(lambda: http.started)
        running.app, running.address = http.config.app, listener.getsockname()
        running.http = httpx.Client(base_url=f"http://127.0.0.1:{running.address[1]}", timeout=60, trust_env=False)
        running.channel = grpc.insecure_channel(f"127.0.0.1:{running.grpc_port}", [("grpc.enable_http_proxy", 0)])
        running.grpc = ModerationServiceStub(running.channel)
        with running.http, running.channel:
            grpc.channel_ready_future(running.channel).result(60)
            yield running
    finally:
        running.go.set()
        http.should_exit = True
        thread.join()
