"""HTTP, gRPC, OpenAI's client and our own against one running service."""

import asyncio
import base64
import shutil
import sqlite3
from contextlib import closing

import grpc
import httpx
import openai
import pytest
from google.protobuf.json_format import MessageToDict
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import ProtoReflectionDescriptorDatabase

from memesift import AsyncClient, Client, MemesiftError, Refusal
from memesift.inputs.language import identify_language
from memesift.schema import limits
from memesift.v1.moderation_pb2 import ClassifyBatchRequest, ClassifyRequest
from tests.support import memes, videos
from tests.support.commands import run
from tests.support.service import as_json, as_message, serving, wait_until


@pytest.fixture(scope="module")
def service(_trained_home, tmp_path_factory):
    home = shutil.copytree(_trained_home, tmp_path_factory.mktemp("serving") / "a home with spaces")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MEMESIFT_HOME", str(home))
        patch.delenv("MEMESIFT_READ_TEXT")
        with serving(home.parent / "serve.log") as running:
            running.wait_for_version("1")
            running.database = home / "memesift.db"
            yield running


@pytest.fixture(scope="module")
def moderate(service):
    options = {"max_retries": 0, "http_client": openai.DefaultHttpxClient(trust_env=False)}
    url = str(service.http.base_url.join("/v1"))
    with openai.OpenAI(base_url=url, api_key="unused", _strict_response_validation=True, **options) as theirs:
        yield theirs.moderations.create


@pytest.fixture
def client(service, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    with Client(str(service.http.base_url), api_key="unused") as ours:
        yield ours


def as_parts(seed, image=None):
    url = f"data:image/png;base64,{base64.b64encode(image or memes.picture(seed)).decode()}"
    return [{"type": "text", "text": memes.caption(seed)}, {"type": "image_url", "image_url": {"url": url}}]


def assert_problem(response, status, code, cause):
    assert response.headers["content-type"] == "application/problem+json"
    assert (response.status_code, response.json()["status"], response.json()["code"]) == (status, status, code)
    assert cause in response.json()["detail"]


def test_a_verdict_has_the_documented_fields_and_is_stored(service):
    verdict = service.classify(301, ref="post-1", sender="'; DROP TABLE verdicts; --").json()
    shared = "score", "decision", "decided_by", "model_version"
    assert verdict == {
        "id": verdict["id"],
        "ref": "post-1",
        "score": pytest.approx(0.9, abs=0.1),
        "hateful": True,
        "decision": "review",
        "source": "model",
        "decided_by": "model",
        "model_version": "1",
        "text_source": "caller",
        "language": identify_language(memes.caption(301)).code,
        "warnings": [],
        "policies": {"hate": {"violates": True} | {name: verdict[name] for name in shared}},
    }
    with closing(sqlite3.connect(service.database)) as database:
        row = database.execute("SELECT ref, sender, score FROM verdicts WHERE id = ?", [verdict["id"]]).fetchone()
    assert row == ("post-1", "'; DROP TABLE verdicts; --", verdict["score"])


@pytest.mark.parametrize(
    ("request_", "warnings"),
    [
        ({"files": {"image": memes.picture(1)}}, ["no_text"]),
        ({"files": {"image": memes.picture(1)}, "data": {"text": ""}}, ["no_text"]),
        ({"files": {"image": memes.picture(1)}, "data": {"text": "none"}}, []),
        ({"files": {"image": memes.encoded(memes.drawing(1, (1, 900)))}}, ["no_text"]),
        ({"json": {"text": "only words", "image": None}}, []),
        ({"data": {"text": "a URL-encoded form"}}, []),
        ({"content": rb'{"text": "a\u0000b\ud800"}'}, []),
        ({"content": b'{"text": "curl -d"}', "headers": {"content-type": "application/x-www-form-urlencoded"}}, []),
    ],
)
def test_ordinary_memes_are_scored(service, request_, warnings):
    assert service.http.post("/v1/classify", **request_).raise_for_status().json()["warnings"] == warnings


@pytest.mark.parametrize(
    ("request_", "status", "code", "cause"),
    [
        ({"json": {}}, 422, "empty_meme", "a picture, a text or both"),
        ({"json": {"text": " \u200b "}}, 422, "empty_meme", "a picture, a text or both"),
        ({"json": ["text"]}, 422, "bad_input", "must be an object"),
        ({"json": {"image": "%%%"}}, 422, "bad_input", "image: not valid base64"),
        ({"json": {"text": "x" * (limits.TEXT_CHARACTERS + 1)}}, 413, "too_large", "20,000 characters"),
        ({"json": {"caption": "x" * (limits.TEXT_CHARACTERS + 1)}}, 413, "too_large", "The caption is longer"),
        ({"files": {"image": b"<html>"}}, 422, "bad_picture", "not a picture"),
        ({"files": {"image": b""}, "data": {"text": "hello"}}, 422, "bad_picture", "empty file"),
        ({"files": {"file": memes.picture(1)}, "data": {"text": "hello"}}, 422, "bad_input", "file:"),
        ({"files": [("image", memes.picture(1)), ("image", memes.picture(2))]}, 422, "bad_input", "more than once"),
        ({"content": b"{not json"}, 400, "malformed_request", "valid JSON"),
        ({"content": b"[" * 100_000}, 400, "malformed_request", "valid JSON"),
    ],
)
def test_bad_input_gets_a_problem_that_names_the_cause(service, request_, status, code, cause):
    assert_problem(service.http.post("/v1/classify", **request_), status, code, cause)


@pytest.mark.parametrize("ending", [b"", b"--"])
def test_a_form_that_is_cut_off_is_not_scored_without_its_picture(service, ending):
    whole = service.http.build_request("POST", "/v1/classify", data={"text": "hi"}, files={"image": memes.picture(1)})
    headers = {"content-type": whole.headers["content-type"]}
    response = service.http.post("/v1/classify", content=whole.read()[:-200] + ending, headers=headers)
    assert_problem(response, 400, "malformed_request", "cut off")


def test_the_largest_pictures_fit_through_torchserve_and_larger_are_refused(service):
    largest = memes.picture(1).ljust(limits.PICTURE_BYTES, b"\0")
    items = [{"image": base64.b64encode(image).decode()} for image in (largest, largest + b"\0")]
    first, second = service.http.post("/v1/classify/batch", json={"items": items}).json()["results"]
    assert (first["source"], second["error"]["code"]) == ("model", "too_large")
    results = service.grpc.ClassifyBatch(ClassifyBatchRequest(items=[ClassifyRequest(image=largest)] * 3)).results
    assert [result.source for result in results] == ["model"] * 3


def test_a_request_over_the_limit_is_refused_even_with_no_declared_length(service):
    chunks = (b" " * limits.MEGABYTE for _ in range(65))
    assert_problem(service.http.post("/v1/classify", content=chunks), 413, "too_large", "64 MB")


def test_one_bad_item_spoils_no_other(service):
    bad_picture = {"image": base64.b64encode(b"nope").decode(), "ref": "b"}
    items = [as_json(1, ref="a"), bad_picture, {"image": "%", "ref": "c"}, 7, {}, as_json(2, ref="f")]
    results = service.http.post("/v1/classify/batch", json={"items": items}).json()["results"]
    assert [(each["ref"], each.get("hateful"), each.get("error", {}).get("code")) for each in results] == [
        ("a", True, None),
        ("b", None, "bad_picture"),
        ("c", None, "bad_input"),
        (None, None, "bad_input"),
        (None, None, "empty_meme"),
        ("f", False, None),
    ]


def test_a_batch_may_be_empty_but_not_too_long_or_shapeless(service):
    assert service.http.post("/v1/classify/batch", json={"items": []}).json() == {"results": []}
    assert_problem(service.http.post("/v1/classify/batch", json={"items": [{}] * 65}), 413, "too_large", "at most 64")
    assert_problem(service.http.post("/v1/classify/batch", json=[{}]), 422, "bad_input", '"items"')


def test_a_wrong_route_is_a_problem_document_too(service):
    assert_problem(service.http.get("/v1/classify"), 405, "method_not_allowed", "/docs")


def test_the_api_page_needs_no_other_host(service):
    assert "//" not in "".join(line for line in service.http.get("/docs").text.splitlines() if "src=" in line)
    spec = service.http.get("/openapi.json").json()
    assert {"/v1/classify", "/v1/classify/batch", "/v1/labels", "/v1/moderations", "/readyz"} <= spec["paths"].keys()
    assert {"Problem", "Verdict"} <= spec["components"]["schemas"].keys()


def test_openais_client_gets_a_result_for_each_string_and_a_blank_is_not_flagged(service, moderate):
    counted = service.metric("requests_total", protocol="http", outcome="ok")
    reply = moderate(input=[memes.caption(1), " ", memes.caption(2)], model="omni-moderation-latest")
    assert reply.model == "memesift-1"
    assert [(each.flagged, each.categories.hate, each.memesift is None) for each in reply.results] == [
        (True, True, False),
        (False, False, True),
        (False, False, False),
    ]
    [alone] = moderate(input=memes.caption(1)).results
    assert alone.category_scores.hate == pytest.approx(reply.results[0].category_scores.hate, abs=1e-4)
    assert service.metric("requests_total", protocol="http", outcome="ok") == counted + 2


def test_parts_are_one_meme_whose_verdict_takes_a_label(service, moderate, client):
    [result] = moderate(input=as_parts(402), extra_body={"ref": "post-402"}).results
    as_a_caption = client.classify(memes.picture(402), caption=memes.caption(402))
    assert result.category_scores.hate == pytest.approx(as_a_caption.score, abs=1e-4)
    assert not result.flagged
    assert client.label(result.memesift["id"], hateful=True).ref == "post-402"
    [again] = moderate(input=as_parts(402)).results
    assert (again.flagged, again.categories.hate, again.memesift["source"]) == (True, True, "review")
    assert again.category_scores.hate < 0.5
    [of_the_text_alone] = moderate(input=as_parts(402)[:1]).results
    assert not of_the_text_alone.flagged


def test_a_harmless_caption_does_not_hide_a_pictures_words_on_any_interface(service, moderate, client):
    picture, caption = memes.encoded(memes.written_on(1, "a storm again")), memes.caption(2)
    verdicts = [
        service.http.post("/v1/classify", files={"image": picture}, data={"caption": caption}).json(),
        MessageToDict(service.grpc.Classify(ClassifyRequest(image=picture, caption=caption)), True, True),
        client.classify(picture, caption=caption).model_dump(),
        moderate(input=as_parts(2, picture)).results[0].memesift,
    ]
    assert [(each["decision"], each["text_source"]) for each in verdicts] == [("review", "read")] * 4
    given = client.label(verdicts[0]["id"], hateful=True)
    assert {client.history(each["id"]).in_force.label_id for each in verdicts} == {given.label_id}


def test_a_card_in_a_video_is_read_on_every_interface_and_the_video_takes_a_label(service, moderate, client):
    plain, card = (memes.written_on(2, words) for words in ("", "a storm again"))
    video = videos.encoded([plain] * 20 + [card] * videos.RATE + [plain] * 20)
    encoded = base64.b64encode(video).decode()
    part = {"type": "image_url", "image_url": {"url": f"data:video/mp4;base64,{encoded}"}}
    verdicts = [
        service.http.post("/v1/classify", files={"image": video}).json(),
        service.http.post("/v1/classify", json={"image": encoded}).json(),
        MessageToDict(service.grpc.Classify(ClassifyRequest(image=video)), True, True),
        client.classify(video).model_dump(),
        moderate(input=[part]).results[0].memesift,
    ]
    assert [(each["decision"], each["text_source"], each["warnings"]) for each in verdicts] == [
        ("review", "read", [])
    ] * 5
    given = client.label(verdicts[0]["id"], hateful=True, image=video)
    assert client.classify(video).label_id == given.label_id


def test_a_picture_that_does_not_decode_is_a_bad_request_to_openais_client(moderate):
    with pytest.raises(openai.BadRequestError, match="not a picture") as failure:
        moderate(input=as_parts(1, b"nope"))
    assert (failure.value.code, failure.value.type) == ("bad_picture", "invalid_request_error")


def test_our_client_gives_a_path_bytes_and_a_pil_image_the_same_verdict(client, tmp_path):
    (path := tmp_path / "meme.png").write_bytes(memes.picture(404))
    label = client.label(client.classify(path, memes.caption(404)).id, hateful=True)
    pictures = (path, str(path), memes.picture(404), memes.drawing(404))
    verdicts = [client.classify(each, memes.caption(404)) for each in pictures]
    assert {(each.label_id, round(each.score, 5)) for each in verdicts} == {
        (label.label_id, round(verdicts[0].score, 5))
    }


def test_our_clients_batch_keeps_its_order_around_bad_items(client, tmp_path):
    items = [
        {"image": tmp_path / "gone.png", "ref": "a"},
        {"text": memes.caption(1), "ref": "b"},
        {"image": b"nope", "ref": "c"},
        "not an item",
        {"picture": "misspelt.png", "text": "hello", "ref": "e"},
        {"image": memes.drawing(2), "text": memes.caption(2), "ref": "f"},
    ]
    results = client.classify_batch(iter(items))
    assert [(each.ref, each.error.code if isinstance(each, Refusal) else each.hateful) for each in results] == [
        ("a", "bad_input"),
        ("b", True),
        ("c", "bad_picture"),
        (None, "bad_input"),
        ("e", "bad_input"),
        ("f", False),
    ]


def test_our_client_reports_labels_appeals_undoes_and_reads_the_history(client):
    picture = memes.picture(406)
    verdict = client.classify(picture, memes.caption(406), ref="post-406", sender="user-1")
    assert client.report(ref="post-406", context="It is about me", image=picture).status == "queued"
    label = client.label(verdict.id, hateful=True, who="ann", reason="sarcasm")
    assert (label.who, label.reason, label.warnings) == ("ann", "sarcasm", [])
    assert client.report(verdict.id).status == "already_labelled"
    assert client.appeal(verdict.id, image=picture).status == "queued"
    assert client.history(ref="post-406").in_force.label_id == label.label_id
    seen = client.preview(ref="post-406", who="bo")
    assert (seen.appeal.ref, [each.frees for each in seen.options]) == ("post-406", [0, 1, 1])
    cleared = {"hateful": False, "who": "bo", "clear_meme": True, "idempotency_key": "k", "seen_until": seen.as_of}
    first, retried = (client.label(verdict.id, **cleared) for _ in range(2))
    assert (first.source, first.scope, first.posts_freed, retried) == ("appeal", "meme", 1, first)
    client.undo(first.label_id)
    assert client.undo(label.label_id, who="bo").undone_by == "bo"
    assert client.history(verdict.id).in_force is None
    with pytest.raises(MemesiftError) as failure:
        client.history("no such verdict")
    assert (failure.value.status, failure.value.code) == (404, "not_found")


@pytest.mark.usefixtures("client")
def test_our_async_client_scores_side_by_side(service):
    async def classify_all():
        async with AsyncClient(str(service.http.base_url)) as client:
            return await asyncio.gather(*(client.classify(memes.drawing(n), memes.caption(n)) for n in (1, 2)))

    assert [verdict.hateful for verdict in asyncio.run(classify_all())] == [True, False]


def test_a_grpc_failure_carries_the_http_code(service):
    with pytest.raises(grpc.RpcError) as failure:
        service.grpc.Classify(ClassifyRequest(image=b"nope"))
    assert failure.value.code() == grpc.StatusCode.INVALID_ARGUMENT
    assert dict(failure.value.trailing_metadata())["memesift-code"] == "bad_picture"


def test_an_empty_picture_is_refused_on_grpc_too_and_not_taken_for_an_absent_one(service):
    items = [ClassifyRequest(image=b"", text="hello"), ClassifyRequest(text="hello")]
    empty, absent = service.grpc.ClassifyBatch(ClassifyBatchRequest(items=items)).results
    assert (empty.error.code, absent.error.code) == ("bad_picture", "")
    assert service.http.post("/v1/classify", json={"image": "", "text": "hello"}).json()["code"] == "bad_picture"


def test_a_long_stream_keeps_its_order_and_outlives_bad_items(service):
    good, bad = as_message(1), ClassifyRequest(image=b"nope")
    requests = [ClassifyRequest(image=(good if n % 3 else bad).image, ref=str(n)) for n in range(300)]
    responses = list(service.grpc.ClassifyStream(iter(requests)))
    assert [(each.ref, each.error.code, each.HasField("score")) for each in responses] == [
        (str(n), "" if n % 3 else "bad_picture", bool(n % 3)) for n in range(300)
    ]


def test_reflection_lists_the_service(service):
    assert "memesift.v1.ModerationService" in ProtoReflectionDescriptorDatabase(service.channel).get_services()


def test_a_locked_database_costs_a_warning_and_not_the_verdict(service):
    with closing(sqlite3.connect(service.database)) as database:
        database.execute("BEGIN IMMEDIATE")
        verdict = service.classify(1).json()
    assert (verdict["hateful"], verdict["warnings"]) == (True, ["not_stored"])
    assert service.metric("warnings_total", warning="not_stored") == 1
    assert service.classify(1).json()["warnings"] == []


@pytest.mark.parametrize(
    ("route", "body"),
    [("/v1/classify/batch", {"items": [{"text": "hi"}] * 64}), ("/v1/moderations", {"input": ["hi"] * 64})],
)
def test_memes_whose_caller_hung_up_leave_the_queue_unscored(service, route, body):
    scored, cancelled = service.metric("batch_size_sum"), service.metric("requests_total", outcome="cancelled")
    [worker] = service.descendants("model_service_worker")
    worker.suspend()
    try:
        with pytest.raises(httpx.ReadTimeout):
            service.http.post(route, json=body, timeout=1)
        wait_until(lambda: service.metric("requests_total", outcome="cancelled") > cancelled, seconds=10)
    finally:
        worker.resume()
    assert service.classify(1).is_success
    assert service.metric("batch_size_sum") - scored == 16 + 1


def test_torchserve_listens_only_on_loopback(service):
    [java] = service.descendants("org.pytorch.serve.ModelServer")
    addresses = {each.laddr.ip.removeprefix("::ffff:") for each in java.net_connections() if each.status == "LISTEN"}
    assert addresses == {"127.0.0.1"}


def test_a_port_in_use_is_named(service):
    port = service.http.base_url.port
    for flags, flag in ((["--port", port], "--port"), (["--port", 0, "--grpc-port", port], "--grpc-port")):
        ran = run("serve", *flags)
        assert ran.code == 1
        assert f"127.0.0.1:{port}" in ran.stderr
        assert f"or {flag}." in ran.stderr
