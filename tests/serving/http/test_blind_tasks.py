"""A moderator cannot tell an audit from a second opinion, a tie-break or a check by anything that they can fetch."""

import json

import pytest

from memesift.schema.explanation import Explanation, Precedent
from memesift.schema.words import words_of
from memesift.store import review_tasks
from memesift.store.database import writing
from memesift.store.tables import reviews
from tests.support.gateway import bearer, gateway
from tests.support.quality import disagreement, first_answer, trust
from tests.support.service import wait_until
from tests.support.traffic import post, request, scored_meme

DIFFER_ANYWAY = {
    "as_of",
    "yours_until",
    "created_at",
    "undone_at",
    "oldest_seconds",
    "label_id",
    "language",
    "languages",
}


def an_audit(home):
    verdict = post(home, 9, text="Trusted 9", ref="sampled", decision="block")
    request(home, verdict, context="Look at this")
    with writing(home.engine) as connection:
        connection.execute(reviews.update().values(withheld=True))  # the report is not to be offered
        review_tasks.add(
            connection, "hate", "audit", home.verdicts.find(verdict, None).meme, verdict, priority=0, chance=1
        )


def a_second_opinion(home):
    first_answer(home, 9, text="Trusted 9")


def a_tie_break(home):
    disagreement(home, 9, text="Trusted 9")


def a_check(home):
    trust(home, 9, True)
    post(home, 9, text="Trusted 9", ref="copy")
    first_answer(home, who="cal")


def all_that_cal_sees(running):
    """Returns the replies to a moderator who looks at their next task in every way, answers it, and undoes that."""
    home, seen = running.home, []
    running.http.headers.update(bearer(home.keys.create("cal", "review", 10**6)[1]))
    wait_until(lambda: running.access.key_cache.required)

    async def explain(submission, policy):
        [scored] = home.traffic.look_up([scored_meme(9, text=submission.text)])
        own = [each for each in home.labels.standing() if each.meme.key == scored.meme.key]
        found = [
            Precedent(meme=meme.key, **words_of(meme), has_picture=True, label=label, likeness=1)
            for meme, label, _ in own
        ]
        explanation = Explanation(reading=None, picture_alone=0.1, text_alone=0.1, precedents=found, uncompared=0)
        return scored.verdict.model_copy(update={"id": "new"}), explanation

    def call(method, path, **more):
        reply = running.http.request(method, path, **more)
        is_json = "json" in reply.headers.get("content-type", "")
        seen.append((method, reply.status_code, reply.json() if is_json else len(reply.content)))
        return seen[-1][2]

    running.service.explain = explain
    question = call("POST", "/v1/reviews/next", json={})
    review, meme = question["review"], question["meme"]
    call("POST", f"/v1/reviews/{review}/hold", json={})
    for path in (f"/v1/labels/preview?review={review}", f"/v1/labels/preview?meme={meme}&policy=violence"):
        call("GET", path)
    for path in ("", "/picture", "/why?scores=true"):
        call("GET", f"/review/api/memes/{meme}{path}")
    call("GET", "/review/api/posts?words=trusted")
    call("GET", f"/review/api/posts?like={meme}")
    call("GET", "/v1/reviews")
    call("POST", "/review/api/quarantined", json={"memes": [meme]})
    for refused in ({"scope": "post"}, {"policy": "violence"}):
        call("POST", "/v1/labels", json={"review": review, "violates": True} | refused)
    for named, violates in (({"review": review}, False), ({"meme": meme}, False), ({"review": review}, True)):
        call("POST", "/v1/labels", json=named | {"violates": violates})
    receipt = seen[-2][2]
    for path in (f"/v1/reviews/{review}/picture", f"/v1/labels/preview?meme={meme}"):
        call("GET", path)
    call("DELETE", f"/v1/labels/{receipt['label_id']}")
    call("POST", f"/v1/reviews/{review}/hold", json={})
    call("GET", "/review/api/quality")
    text = json.dumps(seen).replace(review, "REVIEW")
    return json.loads(text, object_hook=lambda fields: {name: fields[name] for name in fields.keys() - DIFFER_ANYWAY})


@pytest.fixture(scope="module")
def seen_in(tmp_path_factory):
    def look(arrange):
        with gateway(tmp_path_factory.mktemp("blind"), second_opinion_share=1) as running:
            arrange(running.home)
            return all_that_cal_sees(running)

    return look


@pytest.fixture(scope="module")
def in_an_audit(seen_in):
    return seen_in(an_audit)


def test_a_blind_audit_names_no_post_and_can_be_answered_and_undone(in_an_audit):
    statuses = [status for _, status, _ in in_an_audit]
    assert statuses == [*[200] * 8, 404, 200, 200, 422, 422, 200, 200, 409, 200, 200, 200, 200, 403]
    question, found = in_an_audit[0][2], in_an_audit[7][2]
    assert (question["kind"], question["blind"], question["text"]) == ("audit", True, "Trusted 9")
    assert (found["hits"], found["in_spot_checks"]) == ([], 1)
    assert not any(word in str(in_an_audit) for word in ("sampled", "Look at this", "'block'"))


@pytest.mark.parametrize("arrange", [a_second_opinion, a_tie_break, a_check])
def test_a_task_that_checks_a_label_gets_the_same_replies_as_an_audit(seen_in, in_an_audit, arrange):
    assert seen_in(arrange) == in_an_audit
