"""Replicas that record on one PostgreSQL at the same time.

A replica that is `impatient` fails if it has to wait for any lock, which shows that it did not.
"""

import random
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from functools import cache

import pytest
from sqlalchemy import event

from memesift.home import Home
from memesift.operations.erasure.steps import Erasure
from memesift.operations.labels import undo_label
from memesift.operations.quarantine import quarantine
from memesift.operations.retention import Retention
from memesift.review.copy_scans import CopyScans
from memesift.review.overrides import unannounced, with_statuses
from memesift.review.removals import unrecorded_removals
from memesift.schema.erasure import ErasureRequest
from memesift.schema.quarantine import QuarantineRequest
from memesift.schema.settings import Settings
from memesift.store import file_moves, review_tasks
from memesift.store.copy_search import CodeIndex
from memesift.store.database import writing
from memesift.store.text_search import add_texts
from memesift.store.verdicts import POSTS
from tests.support import memes
from tests.support.copies import OTHER_WORDS, WORDS, cropped, heard, looked_up, original, send
from tests.support.homes import query, refs, traces
from tests.support.service import wait_until
from tests.support.traffic import label, post, scored_meme, told

_WAITING = "SELECT count(*) FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND datname = current_database()"

picture = cache(memes.picture)


@pytest.fixture
def replica(postgres, monkeypatch):
    """Opens another replica. All share one folder of files."""
    with postgres.database(f"TEMPLATE {postgres.migrated_template}") as url, ExitStack() as opened:
        monkeypatch.setenv("MEMESIFT_DATABASE_URL", url)
        yield lambda patience=60, **more: opened.enter_context(closing(Home(Settings.load(**more), patience)))


@pytest.fixture
def home(replica):
    return replica()


@pytest.fixture
def impatient(home, replica):
    return replica(patience=0)


@pytest.fixture
def waiting(home):
    """Starts some work, and returns its future once it waits for a lock."""

    def start(work, *arguments):
        [[before]], future = query(home, _WAITING), threads.submit(work, *arguments)
        wait_until(lambda: future.done() or query(home, _WAITING)[0][0] > before)
        assert not future.done(), future.result()
        return future

    with ThreadPoolExecutor(4) as threads:
        yield start


@contextmanager
def held_open(home, batch, before="commit"):
    """Stops a batch just before its commit, or before it adds copies to tasks. It goes on when the block ends."""
    has_stopped, may_go_on, grow = threading.Event(), threading.Event(), review_tasks.grow

    def stop(*_):
        if threading.current_thread().name.startswith("held") and not has_stopped.is_set():
            has_stopped.set()
            assert may_go_on.wait(60)

    with pytest.MonkeyPatch.context() as patch, ThreadPoolExecutor(1, "held") as thread:
        if before == "commit":
            event.listen(home.engine, "commit", stop)
        else:
            patch.setattr(review_tasks, "grow", lambda *arguments: stop() or grow(*arguments))
        recorded = thread.submit(home.traffic.record, batch)
        try:
            wait_until(lambda: has_stopped.is_set() or recorded.done())
            assert not recorded.done(), recorded.result()
            yield
        finally:
            may_go_on.set()
        recorded.result()


def distinct(seed, sender=None, **more):
    """Returns a post whose picture and words no other seed has."""
    text = " ".join(random.Random(f"{seed} {word}").randbytes(4).hex() for word in range(5))
    scored = scored_meme(seed, image=picture(seed), text=text, **more)
    return replace(scored, submission=scored.submission.model_copy(update={"sender": sender}))


def counted(home, figure="posts"):
    return query(home, f"SELECT sum(amount) FROM daily_counts WHERE breakdown = 'total' AND figure = '{figure}'")[0][0]


def test_a_batch_is_recorded_and_counted_while_another_with_the_same_harmless_meme_is_open(home, impatient):
    def batch(first):
        others = {"pseudo_label": False}, {"decision": "review"}, {"decision": "block"}
        return [distinct(0), *(distinct(seed, ref=str(seed), **more) for seed, more in enumerate(others, first))]

    home.traffic.record([distinct(0)])
    with held_open(home, batch(1)):
        assert impatient.traffic.record(batch(4)) == [False]
        assert (refs(home), counted(home)) == ({None, "4", "5", "6"}, 5)
    assert (counted(home), counted(home, "removed.model")) == (9, 2)
    assert query(home, "SELECT (SELECT count(*) FROM reviews), (SELECT count(*) FROM clusters)") == [(2, 7)]


def test_the_webhook_and_the_review_queue_go_on_while_a_batch_is_open(home, impatient):
    label(home, post(home, 1, ref="labelled", decision="review"), True)
    held = post(home, 2, decision="review")
    with held_open(home, [distinct(3, decision="review")]):
        assert told(impatient) == [("labelled", "labelled", "block")]
        question = impatient.review_queue.ask("a")
        assert impatient.review_queue.hold(question.review, "a").id == held
        impatient.review_queue.release(question.review, "a", skip=True)


@pytest.mark.parametrize("is_stored", [False, True])
def test_two_batches_that_flag_one_meme_give_it_one_task_and_one_cluster(home, replica, waiting, is_stored):
    if is_stored:
        home.traffic.record([distinct(1)])
    with held_open(home, [distinct(1, decision="review", pseudo_label=True)]):
        second = waiting(replica().traffic.record, [distinct(1, decision="review", pseudo_label=True)])
    assert second.result() == []
    assert query(home, "SELECT copies, priority FROM reviews") == [(2, 1)]
    assert query(home, "SELECT count(DISTINCT cluster), (SELECT count(*) FROM holds) FROM verdicts") == [(1, 2)]


def test_copies_of_a_queued_meme_do_not_wait_for_each_other_and_all_count(home, impatient):
    home.traffic.record([distinct(1, decision="review")])
    with held_open(home, [distinct(1, decision="review") for _ in range(2)], before="copies"):
        impatient.traffic.record([distinct(1, decision="review") for _ in range(3)])
    assert query(home, "SELECT copies, priority FROM reviews") == [(6, 3)]


def test_a_copy_whose_task_is_dropped_meanwhile_is_not_left_waiting_for_it(replica):
    home, other = replica(max_flagged=1), replica(patience=0, max_flagged=1)
    home.traffic.record([distinct(1, decision="review", ref="first")])
    with held_open(home, [distinct(1, decision="review", ref="copy")], before="copies"):
        other.traffic.record([higher := distinct(2, decision="review", score=0.9)])
    home.events.expire()
    assert told(home) == [("copy", "expired", None), ("first", "expired", None)]
    assert query(home, "SELECT verdict FROM reviews") == [(higher.verdict.id,)]


def test_holds_expire_while_a_batch_is_open_unless_it_sends_their_post_again(replica, waiting):
    home, impatient = replica(max_flagged=1), replica(patience=0)
    home.traffic.record([distinct(1, decision="review", ref="first")])
    home.traffic.record([distinct(2, decision="review", score=0.6, ref="second")])
    with held_open(home, [distinct(3, decision="review", score=0.7)]):
        assert impatient.events.expire()
        assert told(impatient) == [("first", "expired", None)]
    with held_open(home, [distinct(4, ref="second")]):
        expiring = waiting(replica().events.expire), waiting(replica().events.expire)
    assert all(each.result() for each in expiring)
    assert query(home, "SELECT post, body::json #>> '{data,superseded}' FROM events") == [("second", "true")]


def test_a_recorded_move_is_made_while_a_batch_is_open_and_any_other_waits_for_it(home, impatient, replica, waiting):
    stray, kept = distinct(1).meme.picture.digest, distinct(2, decision="review")
    home.pictures.put(stray, picture(1))
    with writing(home.engine) as connection:
        file_moves.schedule(connection, [stray])
    with held_open(home, [kept]):
        assert impatient.files.finish_moves().pictures == 1
        moving = waiting(replica().files.move, [kept.meme.picture.digest])
    assert (moving.result().pictures, home.memes.has_picture_stored(kept.meme)) == (0, True)


@pytest.mark.parametrize("decision", ["review", "block"])
def test_two_batches_make_room_by_evicting_different_memes(replica, decision):
    home, other = replica(max_flagged=2), replica(patience=0, max_flagged=2)
    home.traffic.record([distinct(seed, decision=decision, score=seed / 10) for seed in (5, 6)])
    first, second = (distinct(seed, decision="review", score=0.9) for seed in (7, 8))
    with held_open(home, [first]):
        other.traffic.record([second])
    wanted = {(first.meme.key,), (second.meme.key,)}
    assert {*query(home, "SELECT key FROM memes WHERE kept_for = 'flagged'")} == wanted
    assert {*query(home, "SELECT meme FROM reviews")} == wanted


def test_a_task_that_a_batch_is_dropping_is_not_handed_out(replica, waiting):
    home, other = replica(max_flagged=1), replica()
    home.traffic.record([distinct(1, decision="review")])
    with held_open(home, [higher := distinct(2, decision="review", score=0.9)]):
        asking = waiting(other.review_queue.ask, "a")
    assert asking.result().id == higher.verdict.id


def test_a_post_that_is_sent_again_at_once_ends_its_removal(home, replica, waiting):
    with held_open(home, [distinct(1, decision="block", ref="edited")]):
        edit = waiting(replica().traffic.record, [distinct(2, ref="edited")])
    edit.result()
    assert (query(home, "SELECT * FROM removals"), counted(home, "removed.model")) == ([], 0)


def test_two_batches_that_are_a_raid_only_together_raise_one(home, replica, waiting):
    home.traffic.record([distinct(1, sender="first")])
    with held_open(home, [distinct(1, sender=f"a{number}") for number in range(5)]):
        second = waiting(replica().traffic.record, [distinct(1, sender=f"b{number}") for number in range(5)])
    second.result()
    assert [each.posts for each in home.raids.open()] == [11]


def test_a_label_waits_for_the_open_batch_and_later_batches_wait_for_the_label(home, replica, waiting):
    def looked(ref):
        return home.traffic.look_up([distinct(1, ref=ref)])

    home.traffic.record(first := looked("first"))
    moderator, other, late = replica(), replica(), looked("late")
    with held_open(home, looked("open")):
        steps = waiting(label, moderator, first[0].verdict.id, True), waiting(other.traffic.record, late)
    given, _ = (each.result() for each in steps)
    assert heard(home) == [(ref, "labelled", "block") for ref in ("first", "late", "open")]

    late = looked("late again")
    with held_open(home, looked("open again")):
        steps = waiting(undo_label, moderator, given.label_id, "a"), waiting(other.traffic.record, late)
    for each in steps:
        each.result()
    assert [(ref, decision) for ref, _, decision in heard(home)] == [(ref, "allow") for ref in sorted(refs(home))]
    assert query(home, "SELECT * FROM removals") == []


def test_a_quarantine_hides_the_posts_of_an_open_batch_and_of_one_that_waits(home, replica, waiting):
    first = send(home, original(), ref="first")
    late = [looked_up(home, cropped(), OTHER_WORDS, ref="late", decision="review")]
    with held_open(home, [looked_up(home, original(), OTHER_WORDS, ref="open", decision="review")]):
        steps = waiting(quarantine, replica(), QuarantineRequest(id=first.id)), waiting(replica().traffic.record, late)
    for each in steps:
        each.result()
    assert heard(home) == [(ref, "quarantined", "block") for ref in ("first", "late", "open")]
    assert (home.pictures.all(), home.review_queue.ask("a")) == ([], None)


def test_an_erasure_takes_the_posts_of_an_open_batch_too(home, replica, waiting):
    first = send(home, original())
    with held_open(home, [looked_up(home, original(), decision="review")]):
        erasure = waiting(Erasure(replica()).forget, ErasureRequest(ids=[first.id], copies=True))
    erasure.result()
    assert (refs(home), home.pictures.all(), traces(home, WORDS)) == (set(), [], [])


def expire_posts(home, before):
    for _ in Retention(home.engine, home.memes, home.events, home.files).expire_posts(before, before):
        pass


def test_old_posts_are_deleted_while_a_batch_is_open_unless_it_posts_their_meme_again(home, impatient, waiting):
    home.traffic.record([distinct(1, ref="oldest")])
    earlier = datetime.now(UTC)
    home.traffic.record([distinct(2, ref="old")])
    later = datetime.now(UTC)
    with held_open(home, [distinct(2, ref="again")]):
        expire_posts(impatient, earlier)
        assert refs(home) == {"old"}
        deleting = waiting(expire_posts, home, later)
    deleting.result()
    assert (refs(home), query(home, "SELECT key FROM memes")) == ({"again"}, [(distinct(2).meme.key,)])


def test_a_meme_that_is_deleted_just_as_it_is_posted_again_is_stored_anew(home, impatient, monkeypatch):
    home.traffic.record([distinct(1, ref="old")])
    before = datetime.now(UTC)

    def then_delete(*arguments):
        monkeypatch.setattr("memesift.store.memes.add_texts", add_texts)
        add_texts(*arguments)
        expire_posts(impatient, before)

    monkeypatch.setattr("memesift.store.memes.add_texts", then_delete)
    home.traffic.record([distinct(1, ref="again")])
    assert (refs(home), query(home, "SELECT count(*) FROM texts")) == ({"again"}, [(1,)])


def test_the_indexes_do_not_pass_rows_that_are_committed_out_of_order(home, impatient):
    labelled = send(home, original())
    with held_open(home, [looked_up(home, cropped(), ref="slow"), distinct(2, ref="leader")]):
        impatient.traffic.record([distinct(3)])
        impatient.traffic.load_indexes()
        with impatient.engine.connect() as connection:
            CodeIndex.of(connection)
    impatient.traffic.record([distinct(2, ref="follower")])
    assert query(home, "SELECT count(DISTINCT cluster) FROM verdicts WHERE ref IN ('leader', 'follower')") == [(1,)]
    label(impatient, labelled.id, True)
    CopyScans(impatient.engine, impatient.events).finish()
    assert query(home, "SELECT ref FROM verdicts JOIN removals ON id = verdict WHERE ref = 'slow'") == [("slow",)]


def test_replicas_and_people_at_work_together_leave_every_count_and_task_right(home, replica):
    popular, erased, hidden = range(8), distinct(20, ref="erased"), distinct(21, decision="review", ref="hidden")
    home.traffic.record(first := [*(distinct(seed, ref=f"first {seed}") for seed in popular), erased, hidden])

    def record(seed):
        draw, own = random.Random(seed), replica(max_flagged=6, max_candidates=5, sample_rate=0.05)
        for _ in range(6):
            batch = [
                distinct(
                    draw.choice([*popular, 21, *range(30, 42)]),
                    sender=str(draw.randrange(9)),
                    ref=str(draw.randrange(60)),
                    decision=draw.choice(["allow", "review", "review", "block"]),
                    score=draw.random(),
                    pseudo_label=draw.choice([None, False]),
                )
                for _ in range(6)
            ]
            own.traffic.record(own.traffic.look_up(batch))

    def moderate(seed):
        draw, own = random.Random(seed), replica()
        for step in range(4):
            given = label(own, draw.choice(first[:4]).verdict.id, draw.random() < 0.5)
            if step % 2:
                undo_label(own, given.label_id, "a")
            if question := own.review_queue.ask("a"):
                own.review_queue.release(question.review, "a", skip=False)
            told(own)
        quarantine(own, QuarantineRequest(id=hidden.verdict.id))
        Erasure(own).forget(ErasureRequest(ids=[erased.verdict.id]))

    with ThreadPoolExecutor(5) as threads:  # a deadlock or a broken constraint fails one of these
        for each in [threads.submit(moderate, 0), *(threads.submit(record, seed) for seed in range(4))]:
            each.result()
    heard(home)
    while home.events.expire():
        pass

    assert query(home, "SELECT count(*) FROM verdicts")[0][0] + 1 == counted(home) == len(first) + 4 * 6 * 6
    for kind, twice in (("flagged", "meme"), ("raid", "cluster")):
        tasks = f"SELECT 1 FROM reviews WHERE kind = '{kind}' AND label IS NULL GROUP BY {twice} HAVING count(*) > 1"
        assert query(home, tasks) == []
    assert query(home, "SELECT meme FROM verdicts GROUP BY meme HAVING count(DISTINCT cluster) > 1") == []
    with_a_task = "SELECT meme FROM reviews WHERE kind = 'flagged' AND label IS NULL"
    assert query(home, f"SELECT id FROM holds JOIN verdicts ON id = verdict WHERE meme NOT IN ({with_a_task})") == []
    with home.engine.connect() as connection:
        statuses = with_statuses(connection, connection.execute(POSTS).all())
        assert (unannounced(statuses), unrecorded_removals(connection, statuses)) == ([], {})
    assert (counted(home, "removed.model") or 0) == len(
        query(home, "SELECT 1 FROM removals WHERE decided_by = 'model'")
    )
    assert all(home.memes.has_picture_stored(each.meme) for each in home.traffic.kept())
    assert not home.memes.has_picture_stored(hidden.meme)
    assert (
        query(home, f"SELECT id FROM reviews WHERE meme = '{hidden.meme.key}' AND label IS NULL AND NOT withheld") == []
    )
    assert traces(home, erased.meme.text) == []
