import json
from contextlib import suppress
from datetime import timedelta

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from memesift.home import Home
from memesift.operations.labels import give_label, undo_label
from memesift.operations.reviews import request_review
from memesift.schema.errors import QuarantinedError
from memesift.schema.label import LabelRequest
from memesift.schema.review import ReviewRequest
from memesift.schema.settings import Settings
from tests.support import memes
from tests.support.traffic import label, post, recompressed, scored_meme, told

pytestmark = pytest.mark.usefixtures("either_store")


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


def test_a_label_that_agrees_with_the_one_before_sends_nothing(home):
    first, second = (post(home, 1, decision="review", ref=ref) for ref in "ab")
    label(home, first, True, who="a")
    assert len(told(home)) == 2
    undo_label(home, label(home, second, True, who="b").label_id, "b")
    assert told(home) == []


@pytest.mark.parametrize("decision", ["allow", "review"])
def test_a_post_that_was_scored_just_as_people_ruled_hears_of_it(home, decision):
    labelled, barred = (scored_meme(seed, decision=decision, ref=str(seed)) for seed in (1, 2))
    label(home, post(home, 1, decision="block"), True)
    home.quarantines.add(barred.meme.picture, "m", None)
    home.traffic.record([labelled, barred])
    assert told(home) == [("1", "labelled", "block"), ("2", "quarantined", "block")]
    assert home.review_queue.ask("m") is None


def test_an_event_says_if_its_post_has_been_edited_since(home):
    for ref, seed in [("edited", 1), ("sent twice", 1), ("sent twice", 1), ("edited", 2)]:
        post(home, seed, decision="review", ref=ref)
    label(home, home.verdicts.find(None, "sent twice").verdict.id, False)
    news = [json.loads(each.body)["data"] for each in home.events.claim(10)]
    assert {each["ref"]: each["superseded"] for each in news} == {"edited": True, "sent twice": False}


COPIES = [{}, {"image": recompressed(1)}, {"text": "HELLO"}, {"text": "Other words"}]
STEPS = st.tuples(st.sampled_from(["post", "post", "meme", "post only", "undo", "bar", "release"]), st.integers(0, 11))


@settings(max_examples=40)
@example([("post", 0), ("post", 0), ("post", 4), ("post only", 0)])
@example([("post", 0), ("post", 1), ("post", 2), ("post only", 0)])
@example([("post", 0), ("meme", 0), ("post only", 0), ("post", 1), ("undo", 0)])
@example([("post", 0), ("bar", 0), ("post", 3), ("release", 0)])
@pytest.mark.embedded
@given(st.lists(STEPS, max_size=10))
@pytest.mark.slow
def test_whatever_happens_an_emptied_queue_leaves_no_post_held(tmp_path_factory, steps):
    home, posts, labels = Home(Settings.load(home=tmp_path_factory.mktemp("home"))), [], []
    for step, number in steps:
        if step == "post" or not posts:
            posts.append(post(home, 1, decision="review", ref=str(number % 3), **COPIES[number % 4]))
        elif step == "undo" and labels:
            undo_label(home, labels[number % len(labels)].label_id, "m")
        elif step == "bar":
            home.quarantines.add(scored_meme(1).meme.picture, "m", None)
        elif step == "release":
            for each in home.quarantines.all():
                home.quarantines.release(each.quarantine_id, "m")
        elif step != "undo":
            with suppress(QuarantinedError):
                labels.append(label(home, posts[number % len(posts)], False, scope=step.split()[0]))
    while question := home.review_queue.ask("m"):
        give_label(home, LabelRequest(review=question.review, hateful=True, scope="post"))
    last = dict.fromkeys(posts, "review")
    while unsent := home.events.claim(100):
        for each in unsent:
            home.events.sent(each)
            news = json.loads(each.body)["data"]
            last[news["id"]] = news["decision"]
    assert "review" not in last.values()
