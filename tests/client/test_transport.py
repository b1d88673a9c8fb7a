"""The clients against a server that gives scripted replies. The real service is in serving/test_interfaces."""

import asyncio
import json
import pickle
import socket
import threading
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memesift.schema.errors import BadPictureError, NotReadyError, OverloadedError
from memesift_client import AsyncClient, Client, MemesiftError, transport

NOW = datetime(2026, 3, 1, tzinfo=UTC)
VERDICT = {"id": "v", "score": 0.1, "hateful": False, "decision": "allow", "model_version": "1", "warnings": []}


class Scripted(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.server.heard.append((self.path, self.headers["Authorization"]))
        if reply := self.server.replies.pop(0):
            status, body, headers = reply
            self.send_response(status)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(body.encode())


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    with HTTPServer(("127.0.0.1", 0), Scripted) as server:
        server.heard, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.fixture
def silent(monkeypatch):
    """A port of ours that refuses connections until it is told to listen, and never answers."""
    monkeypatch.setenv("no_proxy", "*")
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        yield port, f"http://127.0.0.1:{port.getsockname()[1]}"


@pytest.fixture
def waits(monkeypatch):
    """Records the seconds that the client chooses to wait, and makes it wait only a fiftieth of each."""
    chosen, choose = [], transport._wait
    monkeypatch.setattr(transport, "_wait", lambda *failure: chosen.append(choose(*failure)) or chosen[-1] / 50)
    return chosen


@pytest.fixture(params=["sync", "async"])
def classify(request):
    def blocking(url, **options):
        with Client(url, **options) as client:
            return client.classify(text="hello")

    async def awaited(url, **options):
        async with AsyncClient(url, **options) as client:
            return await client.classify(text="hello")

    return blocking if request.param == "sync" else lambda url, **options: asyncio.run(awaited(url, **options))


def scored(**more):
    return 200, json.dumps(VERDICT | more), {}


def refused(error, retry_after=None):
    return error.status, error.problem().model_dump_json(), {"Retry-After": retry_after} if retry_after else {}


def failure_of(call, *args, **options):
    with pytest.raises(MemesiftError) as failure:
        call(*args, **options)
    return failure.value


def test_it_waits_as_long_as_it_is_told_and_says_why_once(server, classify, waits, caplog):
    starting, full = refused(NotReadyError("It is loading."), "5"), refused(OverloadedError("It is full."), "1")
    server.replies = [starting, full, (503, "<html>a proxy's page", {}), scored()]
    assert classify(server.url).id == "v"
    assert all(least <= wait <= least * 1.25 for wait, least in zip(waits, [5, 1, 1.5], strict=True))
    assert caplog.messages == ["Waiting for memesift. It is loading."]


def test_a_wait_beyond_its_patience_raises_the_services_problem_at_once(server, classify):
    server.replies = [refused(OverloadedError("It is full."), "3600")]
    error = pickle.loads(pickle.dumps(failure_of(classify, server.url)))
    assert (error.status, error.code, str(error)) == (429, "overloaded", "It is full.")


@pytest.mark.parametrize(
    ("reply", "code", "cause"),
    [
        (refused(BadPictureError("It is cut off.")), "bad_picture", "It is cut off."),
        (refused(MemesiftError("See the log.")), "internal", "See the log."),
        ((502, "<html>Bad gateway", {}), "bad_reply", "502"),
        ((200, "<html>Another site", {}), "bad_reply", "Another site"),
        ((200, "[]", {}), "bad_reply", "not as memesift does"),
        (None, "unreachable", "cannot be reached"),
    ],
)
def test_nothing_else_is_sent_twice(server, reply, code, cause):
    server.replies = [reply]
    with Client(server.url) as client:
        error = failure_of(client.label, "v", hateful=True)
    assert (error.code, len(server.heard)) == (code, 1)
    assert cause in str(error)


def test_an_address_where_nothing_listens_is_tried_again_but_not_for_long(silent, classify, waits, monkeypatch):
    monkeypatch.setattr(transport, "_CONNECT_SECONDS", 0.5)
    url = silent[1]
    error = failure_of(classify, url.replace("//", "//user:secret@"))
    assert (error.code, str(error).split()[0]) == ("unreachable", url)
    assert waits


def test_a_patience_of_zero_turns_retries_off(server, classify, caplog):
    server.replies = [refused(NotReadyError("It is loading."), "0"), scored()]
    assert (failure_of(classify, server.url, patience=0).code, len(server.heard)) == ("not_ready", 1)
    assert caplog.messages == []


def test_a_busy_service_is_retried_for_longer_than_one_that_cannot_be_reached(server, classify, monkeypatch):
    monkeypatch.setattr(transport, "_CONNECT_SECONDS", 1)
    monkeypatch.setattr(transport, "_wait", lambda *_: 0.4)
    server.replies = [*[refused(NotReadyError("It is loading."))] * 3, scored()]
    assert classify(server.url).id == "v"


def test_a_reply_that_never_comes_is_a_timeout(silent, classify):
    port, url = silent
    port.listen()
    assert failure_of(classify, url, timeout=0.05).code == "timeout"


def test_the_key_is_a_bearer_token_and_the_address_may_have_a_path(server):
    server.replies = [scored(), scored()]
    for path, key in (("/behind/a/proxy", "k-1\n"), ("/v1/", None)):
        with Client(server.url + path, api_key=key) as client:
            client.classify(text="hello")
    assert server.heard == [("/behind/a/proxy/v1/classify", "Bearer k-1"), ("/v1/classify", None)]


def test_a_newer_service_may_add_fields_and_warnings(server):
    server.replies = [scored(warnings=["something_new"], another_field=1)]
    with Client(server.url) as client:
        assert client.classify(text="hello").warnings == ["something_new"]


def test_a_mistake_is_named_before_anything_is_sent(server):
    assert "`base_url`" in str(failure_of(Client, server.url.removeprefix("http://")))
    assert "API key" in str(failure_of(Client, server.url, api_key="two\nlines"))
    with Client(server.url) as client:
        assert "whole number" in str(failure_of(client.undo, None))
        assert "`text` cannot be sent as bytes" in str(failure_of(client.classify, text=b"hello"))
    assert server.heard == []


@given(st.integers(-(10**6), 10**6))
def test_retry_after_is_seconds_or_a_date(seconds):
    date = format_datetime(NOW + timedelta(seconds=seconds), usegmt=True)
    assert transport.retry_after(str(seconds), NOW) == transport.retry_after(date, NOW) == max(seconds, 0)


@given(st.text() | st.floats().map(str))
def test_any_retry_after_gives_a_finite_wait_or_none(header):
    assert 0 <= (transport.retry_after(header, NOW) or 0) < float("inf")
