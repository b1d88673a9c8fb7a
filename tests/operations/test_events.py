import json
from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memesift.decisions.events import Status, is_news
from memesift.operations.labels import undo_label
from memesift.operations.reviews import request_review
from memesift.schema.label import Label
from memesift.schema.review import ReviewRequest
from memesift.schema.settings import Settings
from memesift.store.home import Home
from tests.support import memes
from tests.support.traffic import label, post, recompressed, told


@pytest.fixture(autouse=True)
def _no_sample(monkeypatch):
    monkeypatch.setenv("MEMESIFT_SAMPLE_RATE", "0")


def test_a_label_and_its_undoing_reach_every_copy(home):
    first = post(home, 1, decision="review", ref="a")
    post(home, 1, decision="review", ref="b", image=recompressed(1))
    post(home, 1, decision="allow", ref="c")
    post(home, 1, decision="block", ref="already blocked")
    post(home, 1, decision="review", ref="other words", text="Goodbye")
    given = label(home, first, True, reason="rule 4")
    unsent = home.events.claim(10)
    assert {json.loads(each.body)["data"]["label"]["reason"] for each in unsent} == {"rule 4"}
    assert told(home, unsent) == [(ref, "labelled", "block") for ref in "abc"]
    undo_label(home, given.label_id, "a")
    assert told(home) == [("a", "undone", "review"), ("b", "undone", "review"), ("c", "undone", "allow")]


def test_a_label_on_one_post_leaves_its_copies_held_until_they_expire(monkeypatch):
    monkeypatch.setenv("MEMESIFT_KEEP_DAYS", "1e-9")
    home = Home(Settings.load())
    quoted, _ = (post(home, 1, decision="review", ref=ref) for ref in "ab")
    given = label(home, quoted, False, scope="post")
    for _ in range(2):
        home.events.expire()
    assert told(home) == [("a", "labelled", "allow"), ("b", "expired", None)]
    undo_label(home, given.label_id, "a")
    home.events.expire()
    assert told(home) == [("a", "undone", "review"), ("a", "expired", None)]


def test_a_post_with_no_room_in_the_queue_is_told_so_at_once():
    home = Home(Settings.load(max_flagged=1))
    for seed, score in enumerate([0.6, 0.5, 0.9]):
        post(home, seed, decision="review", score=score, ref=str(score))
    home.events.expire()
    assert told(home) == [("0.5", "expired", None), ("0.6", "expired", None)]


def test_a_post_that_was_held_just_as_its_meme_was_labelled_is_not_left_waiting(home):
    label(home, post(home, 1), False)
    post(home, 1, decision="review", ref="late")
    assert told(home) == [("late", "labelled", "allow")]


def test_a_report_is_answered_even_when_nothing_changes(home):
    verdict = post(home, 1, ref="reported")
    post(home, 1, ref="copy")
    request_review(home, ReviewRequest(id=verdict, image=memes.picture(1)))
    label(home, verdict, False)
    assert told(home) == [("reported", "labelled", "allow")]


def test_a_posts_events_go_in_order_and_hold_up_no_other(home):
    for seed, answers in enumerate([(True, False), (True,)]):
        verdict = post(home, seed, decision="review", ref=str(seed))
        for hateful in answers:
            label(home, verdict, hateful)
    stuck, other = home.events.claim(10)
    assert (told(home, [other]), home.events.claim(10)) == ([("1", "labelled", "block")], [])
    home.events.failed(stuck, timedelta(0))
    assert told(home) == [("0", "labelled", "block"), ("0", "labelled", "allow")]


labels = st.none() | st.builds(Label.model_construct, label_id=st.integers(1, 3), hateful=st.booleans())


@given(st.sampled_from(["allow", "review", "block"]), labels, labels, st.booleans(), st.booleans(), st.booleans())
def test_a_changed_decision_is_always_news_and_no_change_never(model, old, new, was_barred, is_barred, asked_about):
    before, after = Status(model, old, was_barred), Status(model, new, is_barred)
    assert before.decision == after.decision or is_news(before, after, asked_about)
    assert not is_news(before, before, asked_about)
