"""Each removal comes with a statement of reasons: in its verdict, its event and its history."""

import pytest

from memesift.home import Home
from memesift.inputs.pictures import decode_picture
from memesift.operations.labels import undo_label
from memesift.operations.quarantine import quarantine
from memesift.operations.reviews import history
from memesift.review.statements import with_plain_statement
from memesift.schema.event import Event
from memesift.schema.hash_list import ListRule
from memesift.schema.label import PostSelector
from memesift.schema.quarantine import QuarantineRequest
from memesift.schema.settings import Settings
from tests.support.copies import mirrored, original, send
from tests.support.policies import add_policy
from tests.support.traffic import label, post, request, scored_meme

pytestmark = pytest.mark.usefixtures("either_store")

FOR_HATE = "We removed your post because it attacks people for who they are."


def in_events(home):
    """Delivers the events, and returns the statement in each post's last one, by `ref`."""
    found = {}
    for unsent in iter(lambda: home.events.claim(100), []):
        home.events.sent(*unsent)
        found |= {(data := Event.model_validate_json(each.body).data).ref: data.statement for each in unsent}
    return found


def in_history(home, ref):
    return history(home, PostSelector(ref=ref)).statement


def automation(statement):
    return statement.automated_detection, statement.automated_decision


def test_a_models_block_has_its_statement_in_the_verdict_and_keeps_the_revision_of_that_time(monkeypatch):
    monkeypatch.setenv("MEMESIFT_HOW_TO_APPEAL", "Appeal under Settings.")
    home = Home(Settings.load())
    add_policy(home, statement="No sunshine here.")
    first = send(home, original(), ref="first", others={"sunshine": "block"}).statement
    assert first.model_dump() == {
        **{"policy": "sunshine", "revision": 1, "text": "No sunshine here.", "appeal": "Appeal under Settings."},
        **{"automated_detection": True, "automated_decision": True, "can_appeal": True},
    }
    add_policy(home)
    second = send(home, original(2), ref="second", others={"sunshine": "block"}).statement
    assert (second.revision, second.text) == (2, 'We removed your post because it breaks our policy "sunshine".')
    assert (in_history(home, "first"), in_history(home, "second")) == (first, second)
    assert "statement" not in send(home, original(3), decision="review").model_dump()


def test_a_label_says_who_found_each_post_and_a_restored_post_has_no_statement(home):
    reported = post(home, 1, ref="reported")
    post(home, 1, ref="copy")
    given = label(home, reported, True, who="ann", reason="A private note.")
    label(home, post(home, 2, decision="review", ref="flagged"), True)
    sent = in_events(home)
    assert {ref: automation(each) for ref, each in sent.items()} == {
        "reported": (False, False),
        "copy": (True, False),
        "flagged": (True, False),
    }
    assert {(each.policy, each.revision, each.text) for each in sent.values()} == {("hate", 1, FOR_HATE)}
    assert sent == {ref: in_history(home, ref) for ref in sent}
    undo_label(home, given.label_id, "ann")
    assert (in_events(home), in_history(home, "copy")) == ({"reported": None, "copy": None}, None)


def test_a_label_keeps_its_revision_and_each_policys_event_has_its_own_statement(home):
    add_policy(home, statement="First words.")
    label(home, verdict := post(home, 1, ref="a"), None, policy="sunshine", violates=True)
    add_policy(home, statement="Second words.")
    assert (in_history(home, "a").revision, in_events(home)["a"].text) == (1, "First words.")
    given = label(home, verdict, True)
    assert in_events(home)["a"].policy == "hate"
    undo_label(home, given.label_id, "ann")
    assert in_events(home)["a"].text == "First words."


def test_a_match_and_a_hash_list_are_automated_decisions(home):
    label(home, send(home, original()).id, True)
    rule = ListRule(name="shared", policy="hate", action="block", distance=31)
    home.hash_lists.save(rule, decode_picture(original(2)).pdq_variants[:32])
    for image, decided_by in ((mirrored(), "match"), (original(2), "list")):
        verdict = send(home, image, ref=decided_by)
        assert (verdict.decided_by, verdict.statement.text) == (decided_by, FOR_HATE)
        assert (automation(verdict.statement), in_history(home, decided_by)) == ((True, True), verdict.statement)


def test_after_a_failed_appeal_it_says_that_there_is_no_other(home):
    label(home, verdict := post(home, 1, decision="review", ref="a"), True, who="ann")
    assert in_events(home)["a"].can_appeal
    request(home, verdict, kind="appeal")
    label(home, verdict, True, who="bob")
    statement = in_events(home)["a"]
    assert (statement.can_appeal, statement.appeal) == (False, "This decision cannot be appealed here.")
    assert request(home, verdict, kind="appeal").status == "already_labelled"


def test_a_quarantine_names_no_policy_and_no_reason_and_an_escalation_is_no_removal(home):
    home.policies.enable("self-harm")
    label(home, post(home, 2, ref="escalated"), None, policy="self-harm", violates=True)
    quarantine(home, QuarantineRequest(id=send(home, original(), decision="block", ref="a").id, reason="Case 77"))
    sent = in_events(home)
    assert (sent["escalated"], sent["a"].policy, sent["a"].can_appeal) == (None, None, False)
    assert send(home, original()).statement == sent["a"] == in_history(home, "a")
    assert not any(word in sent["a"].model_dump_json().lower() for word in ("77", "quarantine", "hate"))


@pytest.mark.embedded
def test_a_block_has_a_plain_statement_when_the_store_cannot_be_read():
    blocked, held = (scored_meme(1, decision=decision).verdict for decision in ("block", "review"))
    statement = with_plain_statement(blocked, "Write to us.").statement
    assert (statement.policy, statement.revision, statement.appeal) == ("hate", None, "Write to us.")
    assert with_plain_statement(held, "Write to us.").statement is None
