"""Quarantines pictures that may be illegal. Their files move to the vault, which nothing serves or trains from."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from itertools import takewhile
from typing import Any

from sqlalchemy import ColumnElement, Connection, Engine, Row, select

from memesift.inputs.pictures import decode_picture
from memesift.matching.hash_index import HashIndex, look_alike
from memesift.review.announcements import Events
from memesift.review.states import TaskAction
from memesift.review.sweeps import Sweeps, schedule_sweep
from memesift.review.tasks import move
from memesift.schema.errors import MemesiftError, NotFoundError
from memesift.schema.meme import Picture
from memesift.schema.quarantine import Quarantine
from memesift.store import quarantines, review_tasks, tables
from memesift.store.database import PAUSE, writing
from memesift.store.deletion import CLAIMING
from memesift.store.files import FeatureFiles, PictureFiles, digest_of
from memesift.store.meme_lookup import Reach
from memesift.store.memes import MEME_COLUMNS, keep, meme_of, set_missing_fingerprints
from memesift.store.quarantines import ACTIVE, QUARANTINES, quarantined
from memesift.store.tables import memes, reviews, verdicts

_AT_ONCE = 10_000  # rows in memory
_IN_FLIGHT = timedelta(minutes=2)  # a verdict is dated before it waits for the write lock


class Quarantines:
    def __init__(
        self,
        engine: Engine,
        events: Events,
        files: tuple[PictureFiles, PictureFiles, FeatureFiles],
        keep_days: float,
    ) -> None:
        self._engine = engine
        self._sweeps = Sweeps(engine, events)
        self._pictures, self._vault, self._features = files
        self._keep = timedelta(days=keep_days)

    def pictures(self) -> HashIndex:
        """Returns the pictures that are in quarantine now. A lookup that finds one confirms it in the database."""
        return quarantined(self._engine)

    def all(self) -> list[Quarantine]:
        return [_as_quarantine(row) for row in self._rows()]

    def add(self, picture: Picture, who: str, reason: str | None) -> Quarantine:
        """Quarantines a picture and its copies. Repeating it returns the same quarantine, and finishes moving files."""
        with self._withholding(picture.digest, picture.fingerprint) as connection:
            return _as_quarantine(quarantines.add(connection, picture, who, reason))

    def move_to_vault(self, digests: Iterable[str]) -> None:
        """Moves the pictures with these digests to the vault, and deletes their features."""
        distinct = sorted(set(digests))
        self._pictures.blobs.each(lambda digest: self._pictures.move(digest, self._vault), distinct)
        self._features.delete(*distinct)

    def release(self, quarantine_id: int, who: str) -> Quarantine:
        """Ends a quarantine. Its review tasks return to the queue, and last as long as new ones."""
        row = self._row(quarantine_id)
        in_the_vault = {digest_of(each) for each in self._vault.all()}
        with self._changing(row.picture, row.pdq, is_undo=True) as (connection, copies):
            quarantines.release(connection, row.id, who)
            others = quarantined(connection)
            freed = [each for each in copies if not others.contains(each.picture, each.pdq)]
            tasks = review_tasks.find_by(connection, reviews.c.meme, (each.key for each in freed))
            review_tasks.renew(connection, move(connection, TaskAction.RESTORE, tasks), datetime.now(UTC) + self._keep)
            for each in freed:
                if each.picture in in_the_vault and self._vault.move(each.picture, self._pictures):
                    keep(connection, meme_of(each), "report")  # so that it is deleted in time, if nothing needs it
        return _as_quarantine(self._row(quarantine_id))

    def files(self, quarantine_id: int) -> list[str]:
        """Returns the locations of the picture and its copies in the vault."""
        row = self._row(quarantine_id)
        digests = sorted({each.picture for each in self._copies(row.picture, row.pdq)})
        return [self._vault.where(digest) for digest in digests if self._vault.has(digest)]

    def overlapping(self, quarantine_id: int) -> list[int]:
        """Returns the ids of the other active quarantines that cover this one's picture."""
        own = self._row(quarantine_id)
        others = self._rows(ACTIVE, tables.quarantines.c.id != own.id)
        return [row.id for row in others if row.picture == own.picture or look_alike(row.pdq, own.pdq)]

    def quarantined_by_digest(self) -> dict[str, bool]:
        """Returns, by digest, whether each picture that a meme needs is in quarantine."""
        query = select(memes.c.picture, memes.c.pdq).where(CLAIMING, memes.c.picture.is_not(None))
        with self._engine.connect() as connection:
            index = quarantined(connection)
            return {digest: index.contains(digest, pdq) for digest, pdq in connection.execute(query)}

    def add_missing_fingerprints(self, stopping: threading.Event | None = None) -> None:
        """Fingerprints the plain pictures that an earlier release stored without one.

        Any that turn out to be copies of a quarantined picture are quarantined too.
        """
        with self._engine.connect() as connection:
            kept = connection.scalars(select(memes.c.picture).where(memes.c.kept_for > "", memes.c.pdq.is_(None))).all()
        digests = {
            *filter(None, kept),
            *(row.picture for row in self._rows(ACTIVE, tables.quarantines.c.pdq.is_(None))),
        }
        stopping = stopping or threading.Event()
        for digest in takewhile(lambda _: not stopping.wait(PAUSE), digests):
            with suppress(MemesiftError, OSError):  # its file is gone or damaged
                picture = decode_picture((self._vault if self._vault.has(digest) else self._pictures).get(digest))
                with writing(self._engine) as connection:
                    set_missing_fingerprints(connection, {digest: picture.fingerprint})
                    quarantines.set_missing_fingerprint(connection, digest, picture.fingerprint)
                for row in self._rows(ACTIVE):
                    if look_alike(row.pdq, picture.fingerprint):
                        with self._withholding(row.picture, row.pdq):
                            pass

    def has_file(self, digest: str) -> bool:
        return self._vault.has(digest)

    @contextmanager
    def _withholding(self, digest: str, pdq: bytes | None) -> Iterator[Connection]:
        """Yields a transaction that withholds the tasks on a picture's copies. Afterwards it moves their files."""
        with self._changing(digest, pdq, is_undo=False) as (connection, copies):
            yield connection
            tasks = review_tasks.find_by(connection, reviews.c.meme, (each.key for each in copies))
            move(connection, TaskAction.WITHHOLD, tasks)
        self.move_to_vault(each.picture for each in copies)

    @contextmanager
    def _changing(
        self, digest: str, pdq: bytes | None, *, is_undo: bool
    ) -> Iterator[tuple[Connection, list[Row[Any]]]]:
        """Yields a write transaction and the memes on a picture's copies, and then sweeps their posts.

        Finding the copies reads every meme, so only the memes that arrived meanwhile are read under the write lock.
        """
        lately = select(verdicts.c.meme).where(verdicts.c.created_at >= datetime.now(UTC) - _IN_FLIGHT)
        earlier = self._copies(digest, pdq)
        with writing(self._engine) as connection:
            found = [*earlier, *self._copies(digest, pdq, memes.c.key.in_(lately))]
            copies = list({each.key: each for each in found}.values())
            yield connection, copies
            sweep = schedule_sweep(connection, (Reach(each.picture) for each in copies), is_undo=is_undo)
        self._sweeps.begin(sweep)

    def _rows(self, *conditions: ColumnElement[bool]) -> list[Row[Any]]:
        with self._engine.connect() as connection:
            return list(connection.execute(QUARANTINES.where(*conditions)))

    def _row(self, quarantine_id: int) -> Row[Any]:
        if 0 < quarantine_id < 2**31 and (rows := self._rows(tables.quarantines.c.id == quarantine_id)):
            return rows[0]
        raise NotFoundError(f"There is no quarantine {quarantine_id}. See: memesift quarantine list")

    def _copies(self, digest: str, pdq: bytes | None, *conditions: ColumnElement[bool]) -> list[Row[Any]]:
        """Returns the memes on this picture or a copy of it, whatever their text."""
        query = select(memes.c.key, *MEME_COLUMNS).where(memes.c.picture.is_not(None), *conditions)
        with self._engine.connect() as connection:
            rows = connection.execute(query.execution_options(yield_per=_AT_ONCE))
            return [row for row in rows if row.picture == digest or look_alike(row.pdq, pdq)]


def _as_quarantine(row: Row[Any]) -> Quarantine:
    return Quarantine.model_validate(row, from_attributes=True)
