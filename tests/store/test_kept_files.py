"""Interrupts each operation on files before and after each of its calls to the blobs, with another or with a kill."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import count

import numpy as np
import pytest

from memesift.home import Home
from memesift.operations.erasure.steps import Erasure
from memesift.operations.labels import import_labels, undo_label
from memesift.operations.retention import Retention
from memesift.review.admission import Admission
from memesift.schema.erasure import ErasureRequest
from memesift.schema.errors import HomeError, NotFoundError, QuarantinedError, StoreUnavailableError
from memesift.schema.meme import Example
from memesift.schema.settings import Settings
from memesift.store.blobs import Blobs
from memesift.store.database import writing
from memesift.store.files import digest_of
from memesift.store.kept_files import StagedFiles, Upload
from tests.support.homes import blobs, query
from tests.support.traffic import label, post, request, scored_meme


class Killed(BaseException):
    pass


class Case:
    """One blocked post whose picture is kept, and what can be done with it."""

    def __init__(self, home, seed):
        self.home, self.seed = home, seed
        first = self._scored()
        self.meme, self.image, self.digest = first.meme, first.submission.image, first.meme.picture.digest
        home.traffic.record([first])
        self.verdict = first.verdict.id

    def _scored(self, **more):
        scored = scored_meme(self.seed, decision="block", **{"text": f"Case {self.seed}"} | more)
        return replace(scored, features={**scored.features, f"text/{scored.meme.text_digest}": np.ones(2, np.float32)})

    def batch(self):
        self.home.traffic.record([self._scored(text=f"Other words on {self.seed}")])

    def label(self):
        label(self.home, self.verdict, False, image=self.image)

    def label_without_the_picture(self):
        if "picture_needed" not in label(self.home, self.verdict, False).warnings:
            assert self._kept_for() == ["training"]

    def report(self):
        request(self.home, self.verdict, kind="appeal", image=self.image)

    def import_(self):
        import_labels(self.home, [Example(self.meme, False)], "a", "import", uploads=[Upload.of(self.meme, self.image)])

    def forget(self):
        Erasure(self.home).forget(ErasureRequest(ids=[self.meme.key]))

    def expire(self):
        soon = datetime.now(UTC) + timedelta(minutes=1)
        list(self._retention().expire_pictures(soon, soon))

    def quarantine(self):
        self.quarantined = self.home.quarantines.add(self.meme.picture, "a", None).quarantine_id

    def release(self):
        self.home.quarantines.release(self.quarantined, "a")

    def do(self, action):
        with suppress(NotFoundError, QuarantinedError, HomeError):  # the other operation came first
            getattr(self, action)()

    def repair(self):
        """Does the part of upkeep that follows a kill, with every stray old enough to be deleted."""
        retention, soon = self._retention(), datetime.now(UTC) + timedelta(minutes=1)
        [*retention.finish_moves(), *retention.remove_stray_pictures(soon)]

    def check(self):
        is_hidden, is_kept = self.home.quarantines.pictures().matches(self.meme), bool(self._kept_for())
        assert self.home.pictures.has(self.digest) == (is_kept and not is_hidden)
        assert (is_kept and is_hidden) <= self.home.quarantined_pictures.has(self.digest) <= is_hidden
        if is_hidden or not is_kept:
            assert self.digest not in map(digest_of, self.home.features.all())
        assert query(self.home, "SELECT * FROM file_moves") == []

    def _kept_for(self):
        kept = f"SELECT kept_for FROM memes WHERE picture = '{self.digest}' AND kept_for IS NOT NULL"
        return [reason for [reason] in query(self.home, kept)]

    def _retention(self):
        return Retention(self.home.engine, self.home.memes, self.home.events, self.home.files)


@pytest.fixture(autouse=True)
def _no_pauses(monkeypatch):
    monkeypatch.setattr("memesift.operations.erasure.steps.PAUSE", 0)


@contextmanager
def interrupted(point, interrupt):
    """Calls `interrupt` at this thread's `point`th start or end of a call to the blobs. Yields whether it has."""
    points, thread, reached = count(), threading.current_thread(), []

    def pass_a_point():
        if threading.current_thread() is thread and next(points) == point:
            reached.append(point)
            interrupt()

    def around(method):
        def call(self, name, *more):
            if not name.startswith("features") or method.__name__ == "write":
                pass_a_point()
            result = method(self, name, *more)
            if not name.startswith("features") and method.__name__ != "touch":
                pass_a_point()
            return result

        return call

    with pytest.MonkeyPatch.context() as patch:
        for name in ("touch", "write", "find", "delete", "move"):
            patch.setattr(Blobs, name, around(getattr(Blobs, name)))
        yield reached


def race(case, first, second, point):
    """Runs `second` at a point of `first`, as far as it gets without waiting for a move of `first`."""
    moving, movers, has_stopped, others = case.home.files._moving, [], threading.Event(), []

    @contextmanager
    def noting_waits():
        if movers:
            has_stopped.set()
        with moving():
            movers.append(None)
            yield
            movers.pop()

    def run_the_second():
        others.append(threads.submit(case.do, second))
        others[0].add_done_callback(lambda _: has_stopped.set())
        assert has_stopped.wait(60)

    with pytest.MonkeyPatch.context() as patch, ThreadPoolExecutor(1) as threads:
        patch.setattr(case.home.files, "_moving", noting_waits)
        with interrupted(point, run_the_second):
            case.do(first)
        return [other.result() for other in others]


def cases(home, actions):
    for seed in count():
        case = Case(home, seed)
        if "release" in actions:
            case.quarantine()
        yield seed, case


@pytest.mark.parametrize(
    "pair",
    [
        *(f"{writer} {mover}" for writer in ("batch", "label") for mover in ("forget", "quarantine")),
        *(f"{mover} batch" for mover in ("forget", "expire", "quarantine", "release")),
        "batch expire",
        "import_ forget",
        "report quarantine",
        "label_without_the_picture expire",
        "expire label_without_the_picture",
        "release quarantine",
        "release forget",
    ],
)
def test_however_two_operations_interleave_a_picture_ends_where_the_database_says(home, pair):
    for point, case in cases(home, pair):
        has_raced = race(case, *pair.split(), point)
        case.check()
        if not has_raced:
            break
    assert point > 0


@pytest.mark.parametrize("action", ["batch", "label", "forget", "expire", "quarantine", "release"])
def test_upkeep_repairs_a_kill_at_any_point(home, action):
    def kill():
        raise Killed

    for point, case in cases(home, action):
        if action in ("batch", "label"):
            case.expire()
        with interrupted(point, kill) as reached, suppress(Killed):
            case.do(action)
        case.repair()
        case.check()
        if not reached:
            break
    assert point > 1


def test_a_quarantined_picture_that_a_killed_batch_put_back_is_moved_by_the_next_upkeep(home):
    (case := Case(home, 1)).quarantine()
    home.pictures.put(case.digest, case.image)
    list(case._retention().remove_stray_pictures(datetime.now(UTC) - timedelta(days=7)))
    case.check()


def test_a_writer_finishes_the_deletion_that_a_killed_process_left_before_it_keeps_the_picture(home, monkeypatch):
    case = Case(home, 1)
    with monkeypatch.context() as killed:
        killed.setattr(home.files, "finish_moves", lambda: None)
        case.forget()
    case.batch()
    home.files.finish_moves()
    case.check()
    assert home.pictures.has(case.digest)


def test_a_batch_stores_exactly_what_it_keeps_whatever_it_expected(home, monkeypatch):
    for seed, expects in enumerate([False, True]):
        monkeypatch.setattr(Admission, "likely_kept", lambda _, batch, __, expects=expects: batch * expects)
        kept, other = scored_meme(seed, decision="review"), scored_meme(seed + 10)
        home.traffic.record([kept, other])
        assert sum(kept.meme.picture.digest in name for name in blobs(home)) == 2
    assert len(blobs(home)) == 4
    assert query(home, "SELECT count(*), max(copies) FROM reviews") == [(2, 1)]


def test_a_large_batch_that_meets_a_full_queue_uploads_all_that_it_keeps_at_once(monkeypatch):
    home, tries, upload = Home(Settings.load(max_flagged=3, sample_rate=0)), [], StagedFiles.upload
    home.traffic.record([scored_meme(seed, decision="review", score=0.5) for seed in range(3)])
    monkeypatch.setattr("memesift.review.quotas._LOWEST_TRIED", 2)
    monkeypatch.setattr(StagedFiles, "upload", lambda staged: tries.append(upload(staged)))
    home.traffic.record([scored_meme(seed, decision="review", score=0.9) for seed in range(3, 7)])
    assert (len(tries), len(home.pictures.all()), query(home, "SELECT * FROM file_move_counts")) == (1, 6, [])


@pytest.mark.parametrize("action", ["batch", "label", "report", "import_", "forget", "expire", "quarantine", "release"])
def test_blobs_that_hang_hold_up_no_other_write(home, action):
    impatient = Home(Settings.load(), patience=0)

    def write_meanwhile():
        verdict = post(impatient, 100 + point, decision="review")
        undo_label(impatient, label(impatient, verdict, False, scope="post").label_id, "a")

    for point, case in cases(home, action):
        with interrupted(2 * point, write_meanwhile) as reached:
            getattr(case, action)()
        if not reached:
            break
    assert query(home, "SELECT count(*) FROM retractions") == [(point,)] != [(0,)]


def test_a_call_to_the_blobs_under_the_write_lock_fails_a_test(either_store, home):
    with writing(home.engine), pytest.raises(pytest.fail.Exception, match="under the write lock"):
        home.pictures.has("0" * 64)
    assert not home.pictures.has("0" * 64)


def test_a_disk_that_is_too_full_for_a_picture_is_named_without_its_path(home, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device", str(home.settings.home))

    monkeypatch.setattr(Blobs, "write", full)
    with pytest.raises(StoreUnavailableError, match="No space left") as failure:
        post(home, 1, decision="review")
    assert "/" not in str(failure.value)
