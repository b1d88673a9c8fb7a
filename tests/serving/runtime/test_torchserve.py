"""How each failure of a prediction is reported, against a server that fails on demand."""

import asyncio
import json
from types import SimpleNamespace

import pytest

from memesift.schema.errors import NotReadyError
from memesift.schema.settings import Settings
from memesift.serving.runtime import torchserve
from memesift.serving.wire import BatchRequest


def http_reply(status, body=b""):
    return b"HTTP/1.1 %d X\r\nContent-Length: %d\r\nConnection: close\r\n\r\n%s" % (status, len(body), body)


async def failed_prediction(reply, folder):
    """Returns the error's class name, and the reason to restart TorchServe, if any."""

    async def answer(reader, writer):
        request = await reader.readuntil(b"\r\n\r\n")
        if request.startswith(b"GET /models"):
            writer.write(http_reply(200))
        elif reply == "hang":
            await reader.read()
        else:
            await reader.readuntil(b"}")
            writer.write(reply)
        writer.close()

    (folder / "key_file.json").write_text(json.dumps({kind: {"key": "k"} for kind in ("inference", "management")}))
    client = torchserve.TorchServe(Settings(), SimpleNamespace(returncode=None), folder, folder / "log")
    async with await asyncio.start_server(answer, "127.0.0.1", 0) as server:
        port = server.sockets[0].getsockname()[1]
        await client._connect(port, port)
        if reply == "stop listening":
            server.close()
        with pytest.raises(NotReadyError) as failure:
            await client.predict("1", BatchRequest(items=[]))
    return failure.type.__name__, client.fault


@pytest.mark.parametrize(
    ("reply", "error", "fault"),
    [
        (http_reply(500), "WorkerFailedError", None),
        (b"", "WorkerFailedError", None),
        (http_reply(200, b"cut off")[:-3], "WorkerFailedError", None),
        (http_reply(404), "NotReadyError", None),
        ("stop listening", "NotReadyError", None),
        (http_reply(400, b"Token Authorization failed."), "NotReadyError", "It no longer takes our token."),
        ("hang", "NotReadyError", "It stopped answering."),
    ],
    ids=["server error", "no reply", "half a reply", "no such version", "no connection", "bad token", "hang"],
)
def test_a_worker_is_blamed_only_if_the_batch_may_have_reached_it(reply, error, fault, tmp_path, monkeypatch):
    if reply == "hang":
        monkeypatch.setattr(torchserve, "_REPLY_MARGIN", 0.2 - Settings().batch_timeout)
    assert asyncio.run(failed_prediction(reply, tmp_path)) == (error, fault)
