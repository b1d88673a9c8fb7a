"""A meme with more posts than one transaction takes."""

import json
from types import SimpleNamespace

import pytest

from memesift.operations.labels import undo_label
from memesift.operations.quarantine import quarantine
from memesift.review.sweeps import Sweeps
from memesift.schema.quarantine import QuarantineRequest
from memesift.store.outbox import FIRST_FEW
from tests.support.commands import run
from tests.support.homes import let_days_pass, query
from tests.support.traffic import asked, label, post, scored_meme, told

pytestmark = pytest.mark.usefixtures("either_store")

REFS = [f"{number:02}" for number in range(30)]


@pytest.fixture
def viral(home, monkeypatch):
    """The first verdict of a held meme whose posts take three steps."""
    monkeypatch.setattr("memesift.review.sweeps._POSTS_AT_ONCE", 10)
    monkeypatch.setattr("memesift.operations.erasure.steps._ROWS_AT_ONCE", 10)
    home.traffic.record(seen := [scored_meme(1, decision="review", ref=ref) for ref in REFS])
    return seen[0].verdict.id


def finish(home):
    Sweeps(home.engine, home.events).finish()


def test_a_label_takes_one_step_and_any_process_can_take_the_rest(home, viral):
    given = label(home, viral, True)
    assert home.events.backlog().size == 10
    killed = Sweeps(home.engine, home.events)
    assert [killed.advance(), killed.advance(), home.events.backlog().size] == [True, True, 20]
    finish(home)
    assert told(home) == [(ref, "labelled", "block") for ref in REFS]
    undo_label(home, given.label_id, "a")
    finish(home)
    assert (told(home), len(asked(home))) == ([(ref, "undone", "review") for ref in REFS], 1)
    assert query(home, "SELECT id FROM sweeps") == []


def test_posts_that_a_label_had_not_reached_hear_nothing_of_it_once_it_is_undone(home, viral):
    undo_label(home, label(home, viral, True).label_id, "a")
    finish(home)
    assert {ref for ref, _, _ in told(home)} == set(REFS[:10])


def test_a_hold_that_ends_before_the_sweep_reaches_it_gets_the_ruling(home, viral):
    quarantine(home, QuarantineRequest(id=viral))
    let_days_pass(home, home.settings.keep_days + 1)
    home.events.expire()
    finish(home)
    assert told(home) == [(ref, "quarantined", "block") for ref in REFS]


def test_an_unrelated_event_is_among_the_next_and_bulk_leaves_it_room(home, viral):
    label(home, viral, True)
    finish(home)
    assert len(home.events.claim(100, most_in_bulk=0)) == 1 + 2 * FIRST_FEW  # its post, its step, the rest
    label(home, post(home, 2, decision="review", ref="unrelated"), True)
    assert json.loads(home.events.claim(1)[0].body)["data"]["ref"] == "unrelated"


def test_forgetting_every_copy_lets_other_writers_in_between_its_steps(home, viral, monkeypatch):
    left = set()
    pause = SimpleNamespace(sleep=lambda _: left.add(len(query(home, "SELECT id FROM verdicts"))))
    monkeypatch.setattr("memesift.operations.erasure.steps.time", pause)
    run("data", "forget", viral, "--copies").ok()
    assert (left, told(home)) == ({29, 19, 9, 0}, [(ref, "expired", None) for ref in REFS])


@pytest.mark.parametrize("by_meme", [False, True])
def test_posts_that_are_up_hear_of_a_label_before_their_meme_is_forgotten(home, viral, by_meme):
    home.traffic.record(seen := [scored_meme(2, ref=f"up {ref}") for ref in REFS])
    label(home, first := seen[0].verdict.id, True)
    run("data", "forget", *([seen[0].meme.key] if by_meme else [first, "--copies"])).ok()
    assert told(home) == [(f"up {ref}", "labelled", "block") for ref in REFS[0 if by_meme else 1 :]]


@pytest.mark.parametrize("scope", ["meme", "post"])
def test_the_labelled_post_hears_before_the_reply_and_a_label_on_it_alone_sweeps_nothing(home, viral, scope):
    home.traffic.record(seen := [scored_meme(2, ref=f"up {ref}") for ref in REFS])
    label(home, seen[-1].verdict.id, True, scope=scope)
    assert ("up 29", "labelled", "block") in told(home)
    assert bool(query(home, "SELECT id FROM sweeps")) == (scope == "meme")
