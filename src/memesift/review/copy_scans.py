"""Finds the earlier posts that are altered copies of a newly labelled meme.

That compares the meme with every stored one, so `serve` does it in the background. A scan stores the matches and leaves
their events to a sweep. One that was cut short is run again, and two replicas can run the same one.
"""

import time
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Engine, Row

from memesift.review.announcements import Events
from memesift.review.sweeps import Sweeps, schedule_sweep
from memesift.store import matches, originals, tables
from memesift.store.copy_search import Copy, posted_copies
from memesift.store.database import PAUSE, in_chunks, writing
from memesift.store.meme_lookup import Reach
from memesift.store.memes import meme_of
from memesift.store.original_index import ORIGINALS

_STEP_SECONDS, _SCANS_AT_ONCE, _COPIES_AT_ONCE = 0.2, 50, 200
# The newest come first, so that a moderator's label does not wait for an import.
_UNSCANNED = ORIGINALS.where(~tables.originals.c.is_scanned).order_by(tables.originals.c.id.desc())


class CopyScans:
    def __init__(self, engine: Engine, events: Events) -> None:
        self._engine = engine
        self._sweeps = Sweeps(engine, events)

    def advance(self) -> bool:
        """Scans for the copies of a few originals. Returns False if none is waiting."""
        with self._engine.connect() as connection:
            waiting = connection.execute(_UNSCANNED.limit(_SCANS_AT_ONCE)).all()
        until, scanned = time.monotonic() + _STEP_SECONDS, []
        for original in waiting:
            self._scan(original)
            scanned.append(original.id)
            if time.monotonic() > until:
                break
        if scanned:
            with writing(self._engine) as connection:
                originals.mark_scanned(connection, scanned)
        return bool(scanned)

    def finish(self) -> None:
        """Runs every scan that waits, and then every sweep."""
        while self.advance():
            time.sleep(PAUSE)
        self._sweeps.finish()

    def _scan(self, original: Row[Any]) -> None:
        with self._engine.connect() as connection:
            found = list(filter(takes_effect, posted_copies(connection, meme_of(original))))
        for some in in_chunks(found, _COPIES_AT_ONCE):
            self._save(original.meme, some)
            time.sleep(PAUSE)

    def _save(self, original: str, copies: Sequence[Copy]) -> None:
        with writing(self._engine) as connection:
            changed = matches.save(connection, {(each.key, original): each.match for each in copies})
            sweep = schedule_sweep(
                connection, (Reach.of(each.meme) for each in copies if each.key in changed), is_undo=False
            )
        self._sweeps.begin(sweep)


def takes_effect(earlier: Copy) -> bool:
    """Returns False for a likely copy whose picture was not kept. Nobody could review it, so it stays as it is."""
    return earlier.match == "certain" or earlier.can_be_shown
