"""Altered copies of a violating meme follow its label."""

from contextlib import closing

import pytest

from memesift.home import Home
from memesift.operations.erasure.steps import Erasure
from memesift.operations.labels import give_label, undo_label
from memesift.operations.preview import preview
from memesift.operations.reviews import history
from memesift.operations.upkeep import Upkeep
from memesift.schema.erasure import ErasureRequest
from memesift.schema.errors import SameModeratorError
from memesift.schema.label import LabelRequest, PostSelector, PreviewRequest
from tests.support.copies import (
    NEGATED,
    OTHER_WORDS,
    WORDS,
    bordered,
    cropped,
    heard,
    looked_up,
    mirrored,
    original,
    send,
)
from tests.support.homes import let_days_pass, query
from tests.support.traffic import answer, asked, label, request

pytestmark = pytest.mark.usefixtures("either_store")


@pytest.fixture
def given(home):
    """A violating label on the original, whose event has been sent."""
    receipt = label(home, send(home, original(), ref="original").id, True, who="first", image=original())
    heard(home)
    return receipt


def decided(verdict):
    return verdict.decision, verdict.decided_by, verdict.label_id


def test_a_certain_copy_is_blocked_a_likely_one_is_reviewed_and_other_words_are_left_to_the_model(home, given):
    with closing(Home(home.settings)) as replica:
        for image in (cropped(), mirrored(), bordered()):
            verdict = send(replica, image, WORDS + ".")
            assert (*decided(verdict), verdict.source, verdict.hateful) == (
                "block",
                "match",
                given.label_id,
                "review",
                True,
            )
    assert decided(likely := send(home, cropped(), NEGATED, ref="likely")) == ("review", "match", given.label_id)
    assert decided(send(home, mirrored(), NEGATED, decision="block")) == ("block", "model", None)
    assert decided(send(home, cropped(), OTHER_WORDS)) == ("allow", "model", None)
    assert decided(send(home, original(2))) == ("allow", "model", None)
    assert (heard(home), home.traffic.kept()) == ([], [])
    [question] = asked(home)
    assert (question.id, question.resembles_label, likely.source) == (likely.id, given.label_id, "model")
    answer(home, question, False)
    assert heard(home) == [("likely", "labelled", "allow")]


def test_an_allow_does_not_spread_and_a_label_on_a_copy_outranks_its_match(home, given):
    label(home, send(home, cropped(), ref="cleared").id, False)
    assert heard(home) == [("cleared", "labelled", "allow")]
    assert decided(send(home, cropped()))[:2] == ("allow", "label")
    assert decided(send(home, mirrored()))[:2] == ("block", "match")


def test_matches_do_not_chain(home, given):
    first = send(home, original(), WORDS + " and then the hail will come")
    further = "them on monday and then the hail will come"
    assert (first.decided_by, send(home, original(), further).decided_by) == ("match", "model")
    label(home, first.id, True)
    assert send(home, original(), further).decided_by == "match"


def test_a_new_label_reaches_earlier_copies_as_its_preview_says_and_an_undo_frees_them(home):
    first, allowed = send(home, original(), ref="a"), send(home, cropped(), ref="allowed")
    send(home, mirrored(), ref="held", decision="review")
    send(home, bordered(), NEGATED, ref="kept", pseudo_label=False)
    send(home, cropped(), NEGATED, ref="not kept")
    send(home, cropped(), OTHER_WORDS, ref="other")
    option = preview(home, PreviewRequest(id=first.id)).options[0]
    assert (option.violates, option.scope, option.blocks, option.holds) == (True, "meme", 3, 1)

    given = label(home, first.id, True)
    blocked = [(ref, "labelled", "block") for ref in ("a", "allowed", "held")]
    assert heard(home) == [*blocked, ("kept", "held", "review")]
    found = history(home, PostSelector(id=allowed.id))
    assert (found.decided_by, found.now_decided_by) == ("model", "match")
    assert found.in_force.label_id == found.match.label_id == given.label_id
    assert preview(home, PreviewRequest(id=first.id)).options[1].frees == 3
    assert [each.ref for each in asked(home)] == ["kept"]

    undo_label(home, given.label_id, "a")
    before = {"a": "allow", "allowed": "allow", "held": "review", "kept": "allow"}
    assert heard(home) == [(ref, "undone", decision) for ref, decision in before.items()]
    assert query(home, "SELECT ref FROM reviews JOIN verdicts ON verdicts.id = verdict WHERE label IS NULL") == [
        ("held",)
    ]
    assert send(home, cropped()).decided_by == "model"


@pytest.mark.parametrize("how", ["replaced", "outranked", "erased"])
def test_the_copies_of_a_label_that_no_longer_stands_are_freed(home, given, how):
    send(home, cropped(), ref="copy")
    if how == "erased":
        Erasure(home).forget(ErasureRequest(ids=[given.id], copies=True))
    else:
        later = label(home, given.id, False, source="admin" if how == "outranked" else "moderator")
    if how == "outranked":
        label(home, given.id, True, who="third")
    assert [(ref, decision) for ref, _, decision in heard(home) if ref == "copy"] == [("copy", "allow")]
    if how == "replaced":
        undo_label(home, later.label_id, "a")
        assert [(ref, decision) for ref, _, decision in heard(home)] == [("copy", "block"), ("original", "block")]


def test_forgetting_the_labelled_post_alone_leaves_its_copies_blocked(home, given):
    copy = send(home, cropped())
    assert [each.reason for each in Erasure(home).forget(ErasureRequest(ids=[given.id])).stays] == ["label"]
    assert (heard(home), home.labels.status_of(copy.id).decision) == ([], "block")


def test_a_copy_that_was_looked_up_before_the_label_and_stored_after_its_scan_is_not_missed(home):
    first, late = send(home, original(), ref="a"), looked_up(home, cropped(), ref="late")
    label(home, first.id, True)
    heard(home)
    home.traffic.record([late])
    assert (late.verdict.decision, heard(home)) == ("allow", [("late", "labelled", "block")])


def test_a_matched_post_can_be_appealed_to_another_moderator(home, given):
    copy = send(home, cropped(), ref="copy")
    assert request(home, copy.id).label.label_id == given.label_id
    assert request(home, copy.id, kind="appeal").status == "queued"
    assert (asked(home, "first"), home.review_queue.waiting("first").for_another_moderator) == ([], 1)
    with pytest.raises(SameModeratorError):
        label(home, copy.id, False, who="first")
    answer(home, asked(home, "second")[0], False, who="second")
    assert (heard(home), send(home, cropped()).decision) == ([("copy", "labelled", "allow")], "block")


def test_a_match_is_under_its_labels_policy_and_escalates_where_that_does(home):
    home.policies.enable("self-harm")
    both = {"others": {"self-harm": "allow"}}
    give_label(home, LabelRequest(id=send(home, original(), ref="a", **both).id, policy="self-harm", violates=True))
    heard(home)
    verdict = send(home, cropped(), ref="copy", **both)
    assert (verdict.decision, verdict.hateful, verdict.policies["hate"].decided_by) == ("allow", False, "model")
    assert (verdict.policies["self-harm"].decided_by, verdict.policies["self-harm"].violates) == ("match", True)
    held = send(home, mirrored(), ref="held", others={"self-harm": "review"})
    assert held.decision == "review"
    assert heard(home) == [("copy", "escalated", "allow"), ("held", "escalated", "review")]
    assert [each.ref for each in asked(home, policies=["all"])] == ["held"]


def test_a_label_from_an_earlier_release_matches_once_upkeep_has_signed_its_picture(home, given):
    query(home, "UPDATE memes SET signature = NULL, codes = NULL, serial = NULL")
    with closing(Home(home.settings)) as upgraded:
        assert send(upgraded, cropped(), ref="meanwhile").decided_by == "model"
        home.quarantines.add_missing_fingerprints()
        assert send(upgraded, mirrored()).decided_by == "match"
    assert heard(home) == [("meanwhile", "labelled", "block")]


def test_a_copys_match_and_cluster_are_deleted_with_its_post(home, given):
    send(home, cropped())
    send(home, original(2))
    let_days_pass(home, max(home.settings.retention_days, home.settings.blocked_retention_days) + 1)
    Upkeep(home).run()
    assert [len(query(home, f"SELECT * FROM {table}")) for table in ("memes", "matches", "clusters")] == [1, 0, 1]


def test_in_a_very_large_home_a_label_reaches_the_newest_copies_and_those_that_are_kept(home, monkeypatch):
    monkeypatch.setattr("memesift.store.copy_search._NEWEST", 2)
    send(home, cropped(), ref="old")
    send(home, mirrored(), ref="old and kept", decision="review")
    send(home, bordered(), ref="new")
    label(home, send(home, original(), ref="original").id, True)
    assert [ref for ref, _, _ in heard(home)] == ["new", "old and kept", "original"]
