"""OpenAI's format, on a gateway with no model. What needs a score is in test_interfaces."""

import base64

import openai
import pytest
from hypothesis import given
from hypothesis import strategies as st
from openai.types import Moderation
from openai.types.moderation import Categories
from starlette.testclient import TestClient

from memesift.home import Home
from memesift.policies.decisions import with_policies
from memesift.schema import limits
from memesift.schema.errors import BadInputError, OverloadedError, TooLargeError
from memesift.schema.settings import Settings
from memesift.schema.submission import Submission
from memesift.serving.gateway.service import Service
from memesift.serving.http.app import create_app
from memesift.serving.http.routes.openai import moderation, submissions
from memesift_client.replies import PolicyVerdict, Verdict

ROUTE = "/v1/moderations"


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    return Service(Home(Settings.load(home=tmp_path_factory.mktemp("no-model"))))


@pytest.fixture(scope="module")
def http(service):
    return TestClient(create_app(service), raise_server_exceptions=False)


@pytest.fixture(scope="module")
def moderate(http):
    options = {"http_client": http, "max_retries": 0, "_strict_response_validation": True}
    return openai.OpenAI(base_url=f"{http.base_url}/v1", api_key="unused", **options).moderations.create


def words(text):
    return {"type": "text", "text": text}


def picture(url):
    return {"type": "image_url", "image_url": {"url": url}}


def verdict_of(**decisions):
    """Takes each policy's decision and score."""
    policies = {
        name: PolicyVerdict(score=score, violates=False, decision=decision, model_version="1")
        for name, (decision, score) in decisions.items()
    }
    return with_policies(Verdict(id="v", score=0, hateful=False, decision="allow", model_version="1"), policies)


CATEGORY_OF = {name: name for name in ("hate", "harassment", "violence", "self-harm", "sexual")}
CATEGORY_OF |= {"gore": "violence/graphic", "scams": "illicit"}
answers = st.tuples(st.sampled_from(["allow", "review", "block"]), st.floats(0, 1)) | st.just(("review", None))


@given(st.dictionaries(st.sampled_from([*CATEGORY_OF, "no-cats"]), answers, min_size=1), st.booleans())
def test_flagged_follows_the_strictest_policy_and_only_a_scored_category_is_judged(policies, has_picture):
    sent = moderation(verdict_of(**policies), has_picture).model_dump(mode="json")
    is_held = any(decision != "allow" for decision, _ in policies.values())
    assert Moderation.model_validate(sent, strict=True).flagged == is_held
    judged = {CATEGORY_OF[name]: each for name, each in policies.items() if name in CATEGORY_OF and each[1] is not None}
    assert sent["judged_categories"] == sorted(judged)
    for name, field in Categories.model_fields.items():
        decision, score = judged.get(category := field.alias or name, ("allow", 0))
        assert (sent["categories"][category], sent["category_scores"][category]) == (decision != "allow", score)
        assert bool(sent["category_applied_input_types"][category]) == (category in judged)


def test_openais_client_reads_an_escalation_a_house_rule_and_a_quarantine(service, moderate, monkeypatch):
    async def classify_batch(_):
        return [verdict]

    monkeypatch.setattr(service, "classify_batch", classify_batch)
    allowed = verdict_of(**{"hate": ("allow", 0.1), "self-harm": ("allow", 0.2)})
    confirmed = allowed.policies["self-harm"].model_copy(update={"violates": True, "decided_by": "label"})
    for verdict, flagged, found in (  # noqa: B007
        (with_policies(allowed, allowed.policies | {"self-harm": confirmed}), False, ["self_harm"]),
        (verdict_of(**{"hate": ("allow", 0.1), "self-harm": ("allow", 0.2), "cats": ("review", 0.9)}), True, []),
        (allowed.model_copy(update={"decision": "block", "decided_by": "quarantine"}), True, ["hate"]),
    ):
        [result] = moderate(input=[picture("data:image/png;base64,AAAA")]).results
        assert (result.flagged, [name for name, is_true in result.categories if is_true]) == (flagged, found)
        types = {name: each for name, each in result.category_applied_input_types if each}
        assert (types, result.judged_categories) == (
            {"hate": ["text"], "self_harm": ["text", "image"]},
            ["hate", "self-harm"],
        )


@given(st.lists(st.text("ab \n"), max_size=3), st.binary(), st.integers(0, 3))
def test_parts_in_any_order_are_one_meme(texts, image, place):
    parts = list(map(words, texts))
    parts.insert(place, picture(f"data:image/png;base64,{base64.b64encode(image).decode()}"))
    for reads_pictures, field in ((True, "caption"), (False, "text")):
        sent = Submission(image=image, sender="s", **{field: "\n".join(texts)})
        assert submissions({"input": parts, "sender": "s"}, reads_pictures) == [sent]


leaves = st.none() | st.integers() | st.text(max_size=5) | st.sampled_from(["text", "image_url", "data:;base64,AA"])
keys = st.sampled_from(["type", "text", "image_url", "url"])
anything = st.recursive(leaves, lambda inner: st.lists(inner) | st.dictionaries(keys, inner), max_leaves=8)


@given(anything | st.lists(leaves.map(words) | leaves.map(picture) | anything, max_size=3))
def test_any_input_gives_memes_or_a_fault_of_the_callers(given_input):
    try:
        outcome = len(submissions({"input": given_input}, reads_pictures=True))
    except (BadInputError, TooLargeError) as error:
        outcome = str(error)
    strings = isinstance(given_input, list) and all(isinstance(each, str) for each in given_input)
    assert "input" in outcome if isinstance(outcome, str) else outcome == (len(given_input) if strings else 1)


@pytest.mark.parametrize(
    ("given_input", "status", "code", "cause"),
    [
        ([], 400, "bad_input", "`input` must be a string"),
        (None, 400, "bad_input", "`input` must be a string"),
        (["hello", words("there")], 400, "bad_input", "input[0]: Unless all are strings"),
        ([words("hi"), picture("https://example.invalid/a.png")], 400, "bad_input", "input[1]: memesift never fetches"),
        ([picture("data:image/png;base64,AAAA")] * 2, 400, "bad_input", "input[1]: A meme has one picture"),
        ([picture("data:image/png;base64,%%%")], 400, "bad_input", "not valid base64"),
        (["hi"] * 65, 413, "too_large", "at most 64"),
        (["hi", "x" * (limits.TEXT_CHARACTERS + 1)], 413, "too_large", "input[1]: The text is longer"),
    ],
)
def test_bad_input_raises_openais_error_with_the_cause(moderate, given_input, status, code, cause):
    with pytest.raises(openai.APIStatusError) as failure:
        moderate(input=given_input)
    assert (failure.value.status_code, failure.value.code) == (status, code)
    assert cause in failure.value.body["message"]


@pytest.mark.parametrize(
    ("method", "request_", "status", "code"),
    [
        ("GET", {}, 405, "method_not_allowed"),
        ("POST", {"content": b"{not json"}, 400, "malformed_request"),
        ("POST", {"json": ["hello"]}, 400, "bad_input"),
        ("POST", {"content": b"{}", "headers": {"content-length": str(limits.REQUEST_BYTES + 1)}}, 413, "too_large"),
    ],
)
def test_what_their_client_would_not_send_gets_their_shape_too(http, method, request_, status, code):
    response = http.request(method, ROUTE, **request_)
    assert (response.status_code, response.headers["content-type"]) == (status, "application/json")
    message = response.json()["error"]["message"]
    assert response.json() == {
        "error": {"message": message, "type": "invalid_request_error", "param": None, "code": code}
    }


@pytest.mark.parametrize(
    ("trouble", "expected"),
    [
        (None, (503, "no_model", "server_error", "5")),
        (OverloadedError("The queue is full."), (429, "overloaded", "rate_limit_error", "1")),
        (RuntimeError("a bug"), (500, "internal", "server_error", None)),
    ],
)
def test_the_services_own_trouble_takes_their_shape_and_is_counted(service, moderate, monkeypatch, trouble, expected):
    def check_ready():
        raise trouble

    if trouble:
        monkeypatch.setattr(service.supervisor, "check_ready", check_ready)
    with pytest.raises(openai.APIStatusError) as failure:
        moderate(input="hello")
    error = failure.value
    assert (error.status_code, error.code, error.type, error.response.headers.get("retry-after")) == expected
    outcome = {"protocol": "http", "outcome": error.code}
    assert service.metrics.registry.get_sample_value("memesift_requests_total", outcome) == 1


def test_the_description_has_their_errors_and_an_example_that_parses(http):
    route = http.get("/openapi.json").json()["paths"][ROUTE]["post"]
    shapes = {
        status: each["content"]["application/json"]["schema"]["$ref"].rpartition("/")[2]
        for status, each in route["responses"].items()
    }
    statuses = ["400", "401", "403", "408", "413", "429", "500", "503"]
    assert shapes == {"200": "Moderations"} | dict.fromkeys(statuses, "OpenAIFailure")
    assert len(submissions(route["requestBody"]["content"]["application/json"]["example"], True)) == 1
