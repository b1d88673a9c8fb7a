import time
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from itertools import repeat
from types import SimpleNamespace

import pytest

from memesift.inputs.memes import make_meme
from memesift.judge.endpoint import EndpointJudge
from memesift.judge.protocol import JudgeDownError, JudgeError, JudgeNonsenseError, JudgeSlowError
from memesift.schema.errors import QuarantinedError
from tests.support.judges import Reply, error, fake_server, says

POLICY = SimpleNamespace(rule="Posts about bad weather.")
MEME = make_meme(None, "hail on monday", "")
KEY = "sk-of-the-judge"


def judge_at(url, key=None, is_hidden=lambda meme: False, **more):
    return EndpointJudge(url, "fake", key, is_hidden, **more)


def options_of(request):
    return request.body.keys() - {"model", "messages"}


@pytest.mark.parametrize("key", [None, KEY])
def test_nothing_from_the_environment_is_sent_or_followed(judge_server, monkeypatch, key):
    with fake_server() as other:
        for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
            monkeypatch.setenv(f"OPENAI_{name}", "private")
        monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Token: private\nAuthorization: Bearer private")
        for name in ("OPENAI_BASE_URL", "http_proxy"):
            monkeypatch.setenv(name, other.url)
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        assert judge_at(judge_server.url, key).ask(POLICY, MEME).probability == pytest.approx(0.9)
        [request] = judge_server.requests
        assert "private" not in str(request)
        assert request.headers.get("authorization") == (key and f"Bearer {key}")
        assert request.path == "/v1/chat/completions"

        judge_server.reply = lambda _: error(307, location=f"{other.url}/chat/completions")
        with pytest.raises(JudgeDownError, match="307"):
            judge_at(judge_server.url, key).ask(POLICY, MEME)
        assert other.requests == []


@pytest.mark.parametrize(
    ("complaints", "left"),
    [
        (
            {
                "max_tokens": (400, "'max_tokens' is not supported. Use 'max_completion_tokens' instead."),
                "temperature": (400, "Unsupported value: 'temperature' does not support 0."),
                "logprobs": (403, "You may not request logprobs from this model."),
            },
            {"max_completion_tokens"},
        ),
        ({"top_logprobs": (422, "Unexpected fields: top_logprobs")}, {"temperature", "max_tokens"}),
        ({"logprobs": (400, "Invalid argument.")}, set()),
    ],
)
def test_the_options_that_a_server_rejects_are_dropped_for_good(judge_server, complaints, left):
    judge_server.reply = lambda sent: next((error(*complaints[n]) for n in complaints if n in sent.body), says(0.9))
    judge = judge_at(judge_server.url)
    judge.ask(POLICY, MEME)
    judge_server.requests.clear()
    assert judge.ask(POLICY, MEME).violates
    assert [*map(options_of, judge_server.requests)] == [left]


def test_a_meme_that_is_rejected_costs_later_memes_no_option(judge_server):
    judge = judge_at(judge_server.url)
    for requests in (3, 1):  # before and after a request has worked
        judge_server.requests.clear()
        judge_server.reply = lambda _: error(400, "Your post about logprobs was filtered.")
        with pytest.raises(JudgeNonsenseError):
            judge.ask(POLICY, MEME)
        assert len(judge_server.requests) == requests
        judge_server.reply = lambda _: says(0.9)
        judge.ask(POLICY, MEME)
        assert "logprobs" in options_of(judge_server.requests[-1])


def test_each_failure_names_its_fault_and_quotes_nothing(judge_server):
    judge, echo = judge_at(judge_server.url, KEY), f"{KEY} {MEME.text}"
    in_an_hour = format_datetime(datetime.now(UTC) + timedelta(hours=1), usegmt=True)
    for reply, fault, advice, wait in [
        (error(429, echo, retry_after="7"), "rate_limited", "rate", 7),
        (error(429, echo, retry_after=in_an_hour), "rate_limited", "rate", 3600),
        (error(429, echo, retry_after="nan"), "rate_limited", "rate", 0),
        (error(503, echo, retry_after="soon"), "down", "503", 0),
        (error(401, echo), "down", "judge_key", 0),
        (error(404, echo), "down", "/v1", 0),
        (error(413, echo), "nonsense", "413", 0),
        (Reply(f"<html>{echo}".encode()), "nonsense", "not a chat completion", 0),
        (Reply(repeat(bytes(2**20), 9)), "nonsense", "too long", 0),
        (Reply(b"{", headers=[("content-length", "100")]), "down", "cannot be reached", 0),
    ]:
        judge_server.requests.clear()
        judge_server.reply = lambda _, reply=reply: reply
        with pytest.raises(JudgeError, match=advice) as raised:
            judge.ask(POLICY, MEME)
        assert (raised.value.fault, len(judge_server.requests)) == (fault, 1)
        assert raised.value.retry_after == pytest.approx(wait, rel=0.05)
        assert KEY not in str(raised.value)
        assert MEME.text not in str(raised.value)


def test_a_server_that_has_stopped_is_down():
    with fake_server() as server:
        judge = judge_at(server.url)
    with pytest.raises(JudgeDownError, match="ConnectError"):
        judge.ask(POLICY, MEME)


def test_a_server_that_is_silent_or_trickles_is_slow(judge_server):
    judge = judge_at(judge_server.url, timeout=0.2)
    trickle = (time.sleep(0.02) or b" " for _ in range(500))
    for judge_server.reply in (lambda _: time.sleep(3) or says(0.9), lambda _: Reply(trickle)):
        with pytest.raises(JudgeSlowError):
            judge.ask(POLICY, MEME)


def test_quarantine_is_checked_before_every_request(judge_server):
    judge_server.reply = lambda _: error(400, "Unknown field: logprobs")
    with pytest.raises(QuarantinedError):
        judge_at(judge_server.url, is_hidden=lambda _: bool(judge_server.requests)).ask(POLICY, MEME)
    assert len(judge_server.requests) == 1


@pytest.mark.parametrize("complaint", ["invalid model ID", "fake is not a valid model ID", "Model 'fake' not found"])
def test_a_wrong_model_is_not_blamed_on_the_meme_even_with_status_400(judge_server, complaint):
    judge_server.reply = lambda _: error(400, complaint)
    with pytest.raises(JudgeDownError, match="judge_model"):
        judge_at(judge_server.url).ask(POLICY, MEME)
