"""Finds the posts that a label, an undo or a quarantine has changed, in steps that each hold the write lock briefly.

A sweep keeps no position: a post whose platform has been told needs no second event. So a sweep that was cut short
is run again from its start, and two replicas can run the same one.
"""

import time
import uuid
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice

from sqlalchemy import Connection, Engine, select

from memesift.review.announcements import Events
from memesift.review.overrides import unannounced, with_statuses
from memesift.review.removals import unrecorded_removals
from memesift.schema.errors import StoreUnavailableError
from memesift.store import sweeps
from memesift.store.database import PAUSE, among, in_chunks, writing
from memesift.store.matches import copies_of
from memesift.store.meme_lookup import Reach, rows_within_reach
from memesift.store.tables import memes, verdicts
from memesift.store.verdicts import posts_by_id

_POSTS_AT_ONCE, _REACHES_AT_ONCE = 200, 500
_KEYS = select(*memes.c["key", "lookup", "picture", "pdq"])
_POSTS = select(*verdicts.c["created_at", "id"])


def schedule_sweep(connection: Connection, reaches: Iterable[Reach], *, is_undo: bool) -> str:
    """Records where to look for changed posts, in the transaction that changes them. Returns the sweep's id."""
    sweep = uuid.uuid4().hex
    sweeps.add(connection, sweep, dict.fromkeys(reaches), is_undo)
    return sweep


class Sweeps:
    def __init__(self, engine: Engine, events: Events) -> None:
        self._engine = engine
        self._events = events
        self._running: dict[str, Iterator[None]] = {}

    def begin(self, sweep: str) -> None:
        """Takes the first step, which for most memes is the only one. `serve` and upkeep take the rest.

        It ignores a busy database, because the label or quarantine is already committed and has not failed.
        """
        with suppress(StoreUnavailableError):
            next(self._steps(sweep), None)

    def advance(self) -> bool:
        """Takes one step of the sweep whose turn it is. Returns False if there is none."""
        with self._engine.connect() as connection:
            waiting = sweeps.unfinished(connection)
        new = {sweep: self._steps(sweep) for sweep in waiting - self._running.keys()}
        self._running = new | {sweep: steps for sweep, steps in self._running.items() if sweep in waiting}
        for sweep in list(islice(self._running, 1)):
            steps = self._running.pop(sweep)
            if next(steps, False) is None:
                self._running[sweep] = steps
        return bool(waiting)

    def finish(self) -> None:
        while self.advance():
            time.sleep(PAUSE)

    def _steps(self, sweep: str) -> Iterator[None]:
        """Runs a sweep, and yields after each page of posts. Pages are checked first without the write lock."""
        added = 0
        while True:
            with self._engine.connect() as connection:
                if not (rows := sweeps.first_rows(connection, sweep, _REACHES_AT_ONCE)):
                    return
                reaches = [Reach(*(getattr(row, name) for name in Reach._fields)) for row in rows]
                keys = {row.key for row in rows_within_reach(connection, _KEYS, reaches)}
                keys |= {row.key for row in copies_of(connection, keys)}
                ids = [post.id for post in sorted(among(connection, _POSTS, verdicts.c.meme, keys))]
            *pages, last = list(in_chunks(ids, _POSTS_AT_ONCE)) or [[]]
            for page in pages:
                if self._needs_writing(page):
                    with writing(self._engine) as connection:
                        added += self._events.announce(connection, page, rows[0].is_undo, added)
                yield
            with writing(self._engine) as connection:
                added += self._events.announce(connection, last, rows[0].is_undo, added)
                sweeps.delete_up_to(connection, rows[-1])
            yield

    def _needs_writing(self, ids: Iterable[str]) -> bool:
        with self._engine.connect() as connection:
            posts = posts_by_id(connection, ids)
            if any(post.held_until for post in posts):
                return True
            statuses = with_statuses(connection, posts)
            return bool(unannounced(statuses) or unrecorded_removals(connection, statuses))
