"""Keys, roles, rates and sessions, on a real gateway."""

import json
import logging
import queue
import re
import socket
import sqlite3
from contextlib import closing
from datetime import timedelta
from io import BytesIO

import grpc
import pytest
from fastapi.routing import iter_route_contexts
from grpc_health.v1 import health_pb2, health_pb2_grpc
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from memesift.cli import logs
from memesift.schema.errors import HomeError, RateLimitedError
from memesift.schema.key import ROLES
from memesift.serving.auth.rate_limits import TokenBucket
from memesift.serving.auth.roles import role_for_method, role_for_route
from memesift.serving.gateway.request_log import add_request_id
from memesift.store import keys
from memesift.v1.moderation_pb2 import ClassifyBatchRequest, ClassifyRequest, LabelRequest
from tests.support import memes
from tests.support.gateway import bearer, gateway, grpc_code, metadata
from tests.support.service import wait_until
from tests.support.traffic import post

MEME, MESSAGE = {"text": "hello"}, ClassifyRequest(text="hello")
SESSION = "/review/api/session"
OPEN = {"/healthz", "/readyz", "/docs", "/openapi.json", "/review", "/review/static/x", f"DELETE {SESSION}"}
TO_CLASSIFY = {"/v1/classify", "/v1/classify/batch", "/v1/moderations", "/v1/verdicts", "/metrics", "POST /v1/reviews"}
TO_CLASSIFY |= {"/v1/policies"}
FOR_ADMINS = {"/review/api/models/x/promote", "/review/api/rollback", "/docs/oauth2-redirect", "/added-later"}
FOR_ADMINS |= {f"/review/api/{path}" for path in ("runs", "runs/x/cancel", "threshold", "threshold/undo", "backtest")}
FOR_ADMINS |= {"POST /review/api/policies", "/review/api/rule-preview"}
FOR_ADMINS |= {"/review/api/report", "/review/api/report.x", "/review/api/statements.jsonl"}
FOR_ADMINS |= {f"/review/api/policies/x/{action}" for action in ("examples", "enable", "disable")}
FOR_ADMINS |= {"/review/api/quality", "/v1/judge", "/v1/judge/settling"}


@pytest.fixture(scope="module")
def locked(tmp_path_factory):
    with gateway(tmp_path_factory.mktemp("locked")) as running:
        running.app.get("/added-later", include_in_schema=False)(lambda: "private")
        running.key = {role: running.home.keys.create(f"a {role} key", role, 10**6)[1] for role in ROLES}
        wait_until(lambda: running.access.key_cache.required)
        yield running


@pytest.fixture(scope="module")
def unlocked(tmp_path_factory):
    with gateway(tmp_path_factory.mktemp("unlocked")) as running:
        yield running


def routes(running):
    found = [
        (method, route.path) for route in iter_route_contexts(running.app.routes) for method in route.methods or ()
    ]
    assert len(found) > 25
    return [(method, re.sub("{.*?}", "x", path)) for method, path in found if method != "HEAD"]


def classify(running, secret, **headers):
    return running.http.post("/v1/classify", json=MEME, headers=bearer(secret) | headers)


def sign_in(running, secret):
    """The headers of the console's requests."""
    reply = running.http.post(SESSION, headers=bearer(secret)).raise_for_status()
    running.http.cookies.clear()
    cookie = {"cookie": reply.headers["set-cookie"].partition(";")[0]}
    return cookie | {"x-csrf-token": running.http.get(SESSION, headers=cookie).json()["csrf_token"]}


def test_each_route_takes_its_role_and_those_above_and_a_new_one_is_an_admins(locked):
    for method, path in routes(locked):
        names = {path, f"{method} {path}"}
        least = "classify" if names & TO_CLASSIFY else "admin" if names & FOR_ADMINS else "review"
        sent = [{}, bearer("wrong"), *(bearer(locked.key[role]) for role in ROLES)]
        statuses = [locked.http.request(method, path, headers=headers).status_code for headers in sent]
        locked.http.cookies.clear()
        expected = [] if names & OPEN else [401, 401] + [403] * ROLES.index(least)
        assert (method, path, statuses[: len(expected)]) == (method, path, expected)
        assert not {401, 403} & set(statuses[len(expected) :]), (method, path)


@pytest.mark.parametrize("path", ["/healthz\n", "/healthz/../v1/reviews", "/review/static/a/b", "//healthz"])
def test_a_path_that_only_resembles_an_open_one_is_closed(path):
    assert role_for_route("GET", path) == "admin"


def test_grpc_has_the_same_roles_and_its_health_needs_no_key(locked):
    def codes(call):
        return [grpc_code(lambda sent=sent: call(sent)) for sent in ((), *map(metadata, locked.key.values()))]

    unknown, stub = ("UNAUTHENTICATED", "unauthenticated"), locked.grpc
    assert codes(lambda sent: stub.Classify(MESSAGE, metadata=sent)) == [unknown, "ok", "ok", "ok"]
    assert codes(lambda sent: stub.ClassifyBatch(ClassifyBatchRequest(), metadata=sent)) == [unknown, "ok", "ok", "ok"]
    assert codes(lambda sent: list(stub.ClassifyStream(iter([MESSAGE]), metadata=sent))) == [unknown, "ok", "ok", "ok"]
    label = LabelRequest(id=post(locked.home, 1), hateful=True)
    assert codes(lambda sent: stub.Label(label, metadata=sent)) == [
        unknown,
        ("PERMISSION_DENIED", "forbidden"),
        "ok",
        "ok",
    ]
    health = health_pb2_grpc.HealthStub(locked.channel)
    assert health.Check(health_pb2.HealthCheckRequest()) == next(health.Watch(health_pb2.HealthCheckRequest()))
    assert role_for_method("/memesift.v1.ModerationService/AddedLater") == "admin"


def test_a_caller_without_a_key_is_refused_before_sending_the_body(locked):
    with socket.create_connection(locked.address, 60) as caller:
        caller.sendall(b"POST /v1/classify HTTP/1.1\r\nHost: a\r\nContent-Length: 9\r\nExpect: 100-continue\r\n\r\n")
        assert re.match(rb"(?s)HTTP/1.1 401 .*www-authenticate: Bearer", caller.recv(4096))
    unsent = queue.SimpleQueue()
    never_sends = locked.channel.stream_unary("/memesift.v1.ModerationService/Classify")
    assert grpc_code(lambda: never_sends(iter(unsent.get, None))) == ("UNAUTHENTICATED", "unauthenticated")
    unsent.put(None)
    assert locked.http.post("/v1/moderations").json()["error"]["code"] == "unauthenticated"
    counted = {"protocol": "http", "outcome": "unauthenticated"}
    assert locked.service.metrics.registry.get_sample_value("memesift_requests_total", counted) >= 2


def test_a_new_key_works_at_once_and_a_revoked_one_loses_even_its_stream_and_its_session(locked):
    key, secret = locked.home.keys.create("brief", "review", 10**6)
    assert classify(locked, secret).is_success
    session, unsent = sign_in(locked, secret), queue.SimpleQueue()
    stream = locked.grpc.ClassifyStream(iter(unsent.get, None), metadata=metadata(secret))
    unsent.put(MESSAGE)
    assert next(stream).decision == "allow"

    locked.home.keys.revoke(key.id)
    wait_until(lambda: classify(locked, secret).status_code == 401)
    assert locked.http.get(SESSION, headers=session).status_code == 401
    unsent.put(MESSAGE)
    assert grpc_code(lambda: next(stream)) == ("UNAUTHENTICATED", "unauthenticated")
    unsent.put(None)


def test_nothing_that_befalls_the_keys_opens_the_service_again(tmp_path, monkeypatch):
    readings = []

    def unreadable():
        readings.append(None)
        raise HomeError("The database cannot be used.")

    with gateway(tmp_path / "home") as running:
        assert classify(running, "ignored").is_success
        assert grpc_code(lambda: running.grpc.Classify(MESSAGE, metadata=metadata("ignored"))) == "ok"
        key, secret = running.home.keys.create(None, "admin", 10**6)
        wait_until(lambda: classify(running, "ignored").status_code == 401)

        with monkeypatch.context() as patch:
            patch.setattr(running.home.keys, "credentials", unreadable)
            assert classify(running, "ignored").status_code == 401
            assert readings
            assert classify(running, secret).is_success

        running.home.keys.revoke(key.id)
        wait_until(lambda: classify(running, secret).status_code == 401)
        assert running.home.keys.credentials().required
        with closing(sqlite3.connect(tmp_path / "home" / "memesift.db")) as database, database:
            database.execute("DELETE FROM keys")
        assert classify(running, "ignored").status_code == 401
        assert running.http.post("/v1/classify", json=MEME).status_code == 401


def test_a_key_has_one_rate_on_both_protocols_in_which_each_meme_counts(locked):
    secret = locked.home.keys.create("slow", "classify", 2)[1]
    assert locked.http.post("/v1/classify/batch", json={"items": [MEME] * 64}, headers=bearer(secret)).is_success
    refused = classify(locked, secret)
    assert (refused.status_code, refused.json()["code"]) == (429, "rate_limited")
    assert 60 < int(refused.headers["retry-after"]) <= 63 * 30
    with pytest.raises(grpc.RpcError) as failure:
        locked.grpc.Classify(MESSAGE, metadata=metadata(secret))
    assert failure.value.code() == grpc.StatusCode.RESOURCE_EXHAUSTED
    assert int(dict(failure.value.trailing_metadata())["retry-after"]) > 60
    [streamed] = locked.grpc.ClassifyStream(iter([MESSAGE]), metadata=metadata(secret))
    assert streamed.error.code == "rate_limited"
    assert locked.http.get("/metrics", headers=bearer(secret)).is_success
    assert classify(locked, locked.key["classify"]).is_success


def test_a_batch_that_is_refused_costs_one_request(locked):
    secret = locked.home.keys.create("hasty", "classify", 2)[1]
    reply = locked.http.post("/v1/classify/batch", json={"items": [MEME] * 65}, headers=bearer(secret))
    assert (reply.status_code, classify(locked, secret).status_code) == (413, 200)


@given(st.integers(1, 20), st.lists(st.floats(0, 10), min_size=25, max_size=60))
def test_a_rate_lets_in_only_its_share_and_names_a_wait_that_is_enough(per_minute, gaps):
    rate, now, admitted = TokenBucket(per_minute), 0, 0
    for gap in gaps:
        now += gap
        try:
            rate.admit(now)
        except RateLimitedError as error:
            rate.admit(now := now + error.seconds + 1e-6)
        admitted += 1
    assert admitted <= per_minute * (1 + now / 60) + 1e-6


def test_who_gave_a_label_is_the_keys_name_whatever_is_sent(locked):
    secret, verdict = locked.key["review"], post(locked.home, 2, decision="review")
    forged, headers = {"id": verdict, "who": "the boss"}, bearer(secret)
    label = locked.http.post("/v1/labels", json=forged | {"hateful": True}, headers=headers).json()
    undone = locked.http.delete(f"/v1/labels/{label['label_id']}?who=the+boss", headers=headers).json()
    by_grpc = locked.grpc.Label(LabelRequest(hateful=True, **forged), metadata=metadata(secret))
    quarantine = locked.http.post("/v1/quarantines", data=forged, headers=headers).json()
    assert {label["who"], undone["undone_by"], by_grpc.who, quarantine["who"]} == {"a review key"}


def test_a_moderator_can_neither_claim_a_higher_rank_nor_undo_its_label(locked):
    label, http = {"id": post(locked.home, 3), "hateful": True}, locked.http
    moderator, admin = bearer(locked.key["review"]), bearer(locked.key["admin"])
    for source in ("admin", "appeal"):
        assert http.post("/v1/labels", json=label | {"source": source}, headers=moderator).status_code == 403
        message = LabelRequest(source=source, **label)
        assert grpc_code(lambda m=message: locked.grpc.Label(m, metadata=tuple(moderator.items())))[1] == "forbidden"
        given = http.post("/v1/labels", json=label | {"source": source}, headers=admin).json()["label_id"]
        assert [http.delete(f"/v1/labels/{given}", headers=each).status_code for each in (moderator, admin)] == [
            403,
            200,
        ]


def test_a_reviewer_gets_a_pictures_pixels_and_nothing_else_of_its_file(locked):
    post(locked.home, 4, decision="review", text="With a stowaway", image=memes.picture(4) + b"<script>stowaway")
    headers = bearer(locked.key["review"])
    question = wait_until(
        lambda: (
            (each := locked.http.post("/v1/reviews/next", json={}, headers=headers).json())["text"] == "With a stowaway"
            and each
        )
    )
    for path in (f"/v1/reviews/{question['review']}/picture", f"/review/api/memes/{question['meme']}/picture"):
        reply = locked.http.get(path, headers=headers)
        assert Image.open(BytesIO(reply.content)).get_format_mimetype() == reply.headers["content-type"]
        assert b"stowaway" not in reply.content
        assert (reply.headers["x-content-type-options"], reply.headers["cache-control"]) == (
            "nosniff",
            "private, no-store",
        )


def test_a_session_changes_nothing_without_its_own_token_or_from_another_site(locked):
    session, other = sign_in(locked, locked.key["review"]), sign_in(locked, locked.key["admin"])
    label = {"id": post(locked.home, 5), "hateful": False}
    for change, status in (
        ({"x-csrf-token": ""}, 403),
        ({"x-csrf-token": other["x-csrf-token"]}, 403),
        ({"origin": "http://127.0.0.1:1"}, 403),
        ({"sec-fetch-site": "same-site"}, 403),
        ({"origin": "https://behind-a-proxy.example", "sec-fetch-site": "same-origin"}, 200),
        ({}, 200),
    ):
        assert locked.http.post("/v1/labels", json=label, headers=session | change).status_code == status, change
    assert locked.http.post("/review/api/rollback", headers=session).status_code == 403


def test_a_session_is_hidden_from_scripts_cannot_renew_itself_and_ends(locked, monkeypatch):
    reply = locked.http.post(SESSION, headers=bearer(locked.key["review"]) | {"origin": "https://proxy.example"})
    locked.http.cookies.clear()
    assert {"HttpOnly", "SameSite=strict", "Secure"} <= set(reply.headers["set-cookie"].split("; "))
    session = sign_in(locked, locked.key["review"])
    assert locked.http.post(SESSION, headers=session).status_code == 403
    locked.http.delete(SESSION, headers=session)
    wait_until(lambda: locked.http.get(SESSION, headers=session).status_code == 401)

    monkeypatch.setattr(keys, "SESSION_LIFE", timedelta(0))
    expired = locked.home.keys.sign_in(locked.home.keys.all()[1])
    assert (
        locked.http.get(SESSION, headers={"cookie": f"{session['cookie'].partition('=')[0]}={expired}"}).status_code
        == 401
    )


@pytest.mark.parametrize(
    "headers",
    [
        {"host": "rebound.example:8000"},
        {"host": "127.0.0.1.rebound.example"},
        {"host": "localhost:1@rebound.example"},
        {"origin": "https://elsewhere.example"},
        {"origin": "http://127.0.0.1:1"},
        {"origin": "null"},
        {"sec-fetch-site": "cross-site"},
        {"sec-fetch-site": "same-site"},
    ],
)
def test_with_no_key_another_sites_page_reaches_no_route(unlocked, headers):
    assert {unlocked.http.request(*route, headers=headers).status_code for route in routes(unlocked)} == {403}


def test_with_no_key_our_own_pages_and_links_to_them_work(unlocked):
    for host in ("localhost:9", "LOCALHOST", "[::1]:9", "127.0.0.1:9"):
        assert classify(unlocked, "ignored", host=host, origin=f"http://{host}").is_success
    link = {"sec-fetch-site": "cross-site", "sec-fetch-dest": "document"}
    assert [unlocked.http.get(path, headers=link).status_code for path in ("/review", "/v1/reviews")] == [200, 403]


def test_with_a_key_any_name_may_lead_to_the_service(locked):
    assert classify(locked, locked.key["classify"], host="memesift.example").is_success


def test_the_description_says_which_routes_need_a_key(locked, unlocked):
    for running, security in ((locked, [{"key": []}]), (unlocked, [{"key": []}, {}])):
        paths = running.http.get("/openapi.json").json()["paths"]
        assert paths["/v1/labels"]["post"]["security"] == security
        assert "security" not in paths["/healthz"]["get"]
    responses = paths["/v1/classify"]["post"]["responses"]
    assert list(responses) == ["200", "400", "401", "403", "408", "413", "422", "429", "500", "503"]


def test_the_log_ties_a_failure_to_its_request_and_holds_no_meme_and_no_key(locked, monkeypatch, caplog):
    async def failing(items):
        raise ValueError(f"cannot take {items[0].text}")

    monkeypatch.setattr(locked.service.queue, "classify", failing)
    caplog.set_level(logging.INFO, "memesift")
    logs.set_format("json")
    caplog.handler.setFormatter(logs.handler.formatter)
    logs.set_format("text")
    monkeypatch.setattr(caplog.handler, "filters", [add_request_id])
    secret, words = locked.key["classify"], "-".join(["private", "words"])

    reply = locked.http.post(
        f"/v1/classify?{words}", json={"text": words}, headers=bearer(secret) | {"x-request-id": "r-1"}
    )
    with pytest.raises(grpc.RpcError) as failure:
        locked.grpc.Classify(ClassifyRequest(text=words), metadata=(*metadata(secret), ("x-request-id", "not usable")))
    locked.http.get(f"/{secret}/{words}")
    wait_until(lambda: "unauthenticated" in caplog.text)

    assert (reply.status_code, reply.headers["x-request-id"]) == (500, "r-1")
    lines = [line for line in map(json.loads, caplog.text.splitlines()) if line["logger"].startswith("memesift")]
    for request_id in ("r-1", dict(failure.value.trailing_metadata())["x-request-id"]):
        cause, request = (line for line in lines if line["request_id"] == request_id)
        assert cause["traceback"].endswith("ValueError")
        assert (request["status"], request["code"], request["key_id"]) == (
            500,
            "internal",
            locked.home.keys.all()[0].id,
        )
    assert not [each for each in (secret, words, "not usable") if each in json.dumps(lines) + failure.value.details()]


def test_store_false_reaches_the_queue_in_every_form(unlocked):
    unlocked.scored.clear()
    private, message = MEME | {"store": False}, ClassifyRequest(text="hello", store=False)
    unlocked.http.post("/v1/classify", json=private)
    unlocked.http.post("/v1/classify", data=private)
    unlocked.http.post("/v1/classify", data=private, files={"image": memes.picture(1)})
    unlocked.http.post("/v1/classify/batch", json={"items": [private]})
    unlocked.http.post("/v1/moderations", json={"input": "hello", "store": False})
    unlocked.grpc.Classify(message)
    unlocked.grpc.ClassifyBatch(ClassifyBatchRequest(items=[message]))
    list(unlocked.grpc.ClassifyStream(iter([message])))
    unlocked.grpc.Classify(MESSAGE)
    assert [each.store for each in unlocked.scored] == [False] * 8 + [None]
