"""What is too large, too deep or too slow, on a real gateway."""

import json
import queue
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from http.client import HTTPConnection

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memesift.schema import limits
from memesift.schema.errors import TooLargeError
from memesift.serving.grpc.batch_messages import check_batch_message
from memesift.serving.http.bodies import parse_json
from memesift.v1.moderation_pb2 import ClassifyBatchRequest, ClassifyRequest
from tests.support.gateway import gateway, grpc_code
from tests.support.service import wait_until

HEAD = b"POST /v1/classify HTTP/1.1\r\nHost: localhost\r\n"
CLASSIFY, BATCH = (f"/memesift.v1.ModerationService/{name}" for name in ("Classify", "ClassifyBatch"))
TOO_LARGE, TOO_SLOW = ("RESOURCE_EXHAUSTED", "too_large"), ("DEADLINE_EXCEEDED", "too_slow")


@pytest.fixture(scope="module")
def patient(tmp_path_factory):
    with gateway(tmp_path_factory.mktemp("patient")) as running:
        yield running


@pytest.fixture(scope="module")
def hasty(tmp_path_factory):
    with gateway(tmp_path_factory.mktemp("hasty"), body_timeout=2) as running:
        yield running


@pytest.fixture
def unsent():
    """Messages for a call that stays open."""
    messages = queue.SimpleQueue()
    yield messages
    for _ in range(50):
        messages.put(None)


def sending(running, start):
    caller = socket.create_connection(running.address, 60)
    caller.sendall(start)
    return caller


def until_closed(caller):
    said = b""
    with suppress(ConnectionResetError):
        while more := caller.recv(4096):
            said += more
    return said


@pytest.mark.parametrize(
    ("over", "cause"),
    [({"image": b"0" * (limits.PICTURE_BYTES + 1)}, "20 MB"), ({"text": "é" * 20_001}, "20,000")],
    ids=["picture", "text"],
)
def test_a_meme_has_the_same_limits_on_both_protocols(patient, over, cause):
    as_form = {"files": over} if "image" in over else {"data": over}
    reply = patient.http.post("/v1/classify", **as_form)
    assert (reply.status_code, reply.json()["code"]) == (413, "too_large")
    assert cause in reply.json()["detail"]
    assert grpc_code(lambda: patient.grpc.Classify(ClassifyRequest(**over))) == TOO_LARGE
    at_the_limit = ClassifyRequest(**{name: value[1:] for name, value in over.items()})
    results = patient.grpc.ClassifyStream(iter([ClassifyRequest(**over), at_the_limit]))
    assert [each.error.code for each in results] == ["too_large", ""]


def test_a_request_that_declares_too_much_is_refused_unread(patient):
    with sending(patient, HEAD + b"Content-Length: %d\r\n\r\n" % (limits.REQUEST_BYTES + 1)) as caller:
        assert caller.recv(4096).startswith(b"HTTP/1.1 413")
    raw = patient.channel.unary_unary(CLASSIFY)
    assert grpc_code(lambda: raw(bytes(limits.REQUEST_BYTES + 1)))[0] == "RESOURCE_EXHAUSTED"


def test_a_million_empty_items_are_refused_before_they_are_made(patient):
    reply = patient.http.post("/v1/classify/batch", content=b'{"items": [%s{}]}' % (b"{}," * 10**6))
    assert reply.status_code == 413
    assert "10,000 parts" in reply.json()["detail"]
    assert grpc_code(lambda: patient.channel.unary_unary(BATCH)(b"\n\0" * 10**6)) == TOO_LARGE


def test_the_fullest_batch_is_within_every_limit(patient):
    item = {"text": '[{,"\\' * 4000, "image": "AAAA", "ref": "r", "sender": "s", "store": True}
    results = patient.http.post("/v1/classify/batch", json={"items": [item] * limits.BATCH_ITEMS}).json()["results"]
    assert [each["decision"] for each in results] == ["allow"] * limits.BATCH_ITEMS


def test_a_message_of_another_type_is_the_callers_fault(patient):
    assert grpc_code(lambda: patient.channel.unary_unary(BATCH)(b"\xff\xff")) == (
        "INVALID_ARGUMENT",
        "malformed_request",
    )
    assert grpc_code(lambda: patient.channel.stream_unary(CLASSIFY)(iter([])))[1] == "malformed_request"


leaves = st.none() | st.integers() | st.text('[]{},"\\aé\ud800', max_size=8)
documents = st.recursive(
    leaves, lambda inner: st.lists(inner) | st.dictionaries(st.text('[{"\\'), inner), max_leaves=20
)


@given(documents, st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
def test_json_is_read_as_the_standard_parser_reads_it(document, encoding):
    assert parse_json(json.dumps(document).encode(encoding)) == document


@given(st.integers(1, 2 * limits.JSON_DEPTH), leaves)
def test_json_may_nest_to_the_limit_whatever_its_strings_hold(depth, leaf):
    body = f"{'[' * depth}{json.dumps(leaf)}{']' * depth}".encode()
    if depth <= limits.JSON_DEPTH:
        assert parse_json(body) == json.loads(body)
    else:
        with pytest.raises(ValueError, match="nests more than 32"):
            parse_json(body)


@given(
    st.integers(60, 70),
    st.binary(max_size=300),
    st.sampled_from([b"", b"\x10\xff\x01", b"\x1a\x02\n\n", b"\x25\n\n\n\n"]),
)
def test_a_grpc_batch_is_counted_as_its_parser_would_count_it(count, image, unknown_field):
    message = unknown_field + ClassifyBatchRequest(items=[ClassifyRequest(image=image)] * count).SerializeToString()
    if len(ClassifyBatchRequest.FromString(message).items) <= limits.BATCH_ITEMS:
        check_batch_message(message)
    else:
        with pytest.raises(TooLargeError):
            check_batch_message(message)


def test_headers_that_do_not_end_are_refused(patient):
    with sending(patient, HEAD + b"X: " + b"x" * limits.HEADER_BYTES) as caller:
        assert until_closed(caller).endswith(b"larger than 64 KB.")


@pytest.mark.parametrize(("kilobytes", "status"), [(60, b"200"), (70, b"400")])
def test_headers_that_arrive_all_at_once_are_measured_too(patient, kilobytes, status):
    start = b"GET /docs HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n"
    with sending(patient, start + (b"X: " + b"x" * 1019 + b"\r\n") * kilobytes + b"\r\n") as caller:
        reply = until_closed(caller)
    assert (reply.split()[1], reply.endswith(b"larger than 64 KB.")) == (status, status == b"400")


def test_slow_senders_are_cut_off_at_every_stage(hasty, unsent):
    starts = [b"", HEAD, HEAD + b"Content-Length: 9\r\n\r\n{", HEAD + b"Content-Length: 99999999\r\n\r\n"]
    with ExitStack() as held:
        callers = [held.enter_context(sending(hasty, start)) for start in starts]
        call = hasty.channel.stream_unary(CLASSIFY).future(iter(unsent.get, None))
        stream = hasty.grpc.ClassifyStream(iter(unsent.get, None))
        assert [until_closed(caller)[9:12] for caller in callers] == [b"", b"", b"408", b"413"]
    assert grpc_code(call.result) == grpc_code(lambda: next(stream)) == TOO_SLOW


@pytest.mark.slow
def test_waiting_for_a_verdict_is_not_being_slow(hasty, unsent):
    hasty.go.clear()
    with ThreadPoolExecutor() as callers:
        reply = callers.submit(hasty.http.post, "/v1/classify", json={"text": "hello"})
        stream = hasty.grpc.ClassifyStream(iter(unsent.get, None))
        unsent.put(ClassifyRequest(text="hello"))
        try:
            wait_until(lambda: len(hasty.scored) == 2)
            with sending(hasty, b"") as idle:
                until_closed(idle)
        finally:
            hasty.go.set()
        assert reply.result().json()["decision"] == next(stream).decision == "allow"
    assert grpc_code(lambda: next(stream)) == TOO_SLOW


def test_calls_that_send_nothing_do_not_shut_others_out(patient, unsent):
    stalled = [patient.channel.stream_unary(CLASSIFY).future(iter(unsent.get, None)) for _ in range(10)]
    assert patient.grpc.Classify(ClassifyRequest(text="hello")).decision == "allow"
    assert not any(call.done() for call in stalled)


def test_both_protocols_share_the_room_for_bytes_and_give_it_back(patient):
    large, memory = ClassifyRequest(image=bytes(600_000)), patient.access.memory
    with memory.reservation() as take, ThreadPoolExecutor() as callers:
        take(limits.BYTES_IN_FLIGHT - 1_000_000)
        patient.scored.clear()
        patient.go.clear()
        try:
            first = callers.submit(patient.http.post, "/v1/classify", files={"image": large.image})
            wait_until(lambda: patient.scored)
            for unmeasured in (large.image, iter([large.image])):
                refused = patient.http.post("/v1/classify", content=unmeasured)
                assert (refused.json()["code"], refused.headers["retry-after"]) == ("overloaded", "1")
            assert grpc_code(lambda: patient.grpc.Classify(large)) == ("RESOURCE_EXHAUSTED", "overloaded")
            assert [each.error.code for each in patient.grpc.ClassifyStream(iter([large]))] == ["overloaded"]
            assert patient.http.get("/metrics").is_success
        finally:
            patient.go.set()
        assert first.result().is_success
        wait_until(lambda: grpc_code(lambda: patient.grpc.Classify(large)) == "ok")


@pytest.mark.slow
def test_an_idle_connection_outlasts_uvicorns_five_seconds(patient):
    with closing(HTTPConnection(*patient.address, timeout=60)) as caller:
        for pause in (0, 6):
            time.sleep(pause)
            caller.request("GET", "/healthz")
            with caller.getresponse() as reply:
                assert (reply.status, reply.will_close) == (200, False)
                reply.read()
