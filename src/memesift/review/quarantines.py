"""Pictures that may be illegal. Their files are moved to a folder that nothing serves or trains from."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from itertools import takewhile
from typing import Any

from sqlalchemy import ColumnElement, Connection, Engine, Row, bindparam, insert, select, update

from memesift.inputs.pictures import decode_picture
from memesift.matching.near_duplicates import Pictures, look_alike
from memesift.review.announcements import Events
from memesift.review.overrides import quarantined
from memesift.review.sweeps import Sweeps, schedule_sweep
from memesift.schema.errors import MemesiftError, NotFoundError
from memesift.schema.meme import Picture
from memesift.schema.quarantine import Quarantine
from memesift.store.audit_log import note
from memesift.store.database import PAUSE, among, writing
from memesift.store.deletion import CLAIMING
from memesift.store.files import FeatureFiles, PictureFiles, digest_of
from memesift.store.meme_lookup import Reach
from memesift.store.memes import MEME_COLUMNS, Memes, keep, meme_of
from memesift.store.tables import memes, quarantines, reviews, verdicts

_AT_ONCE = 10_000  # rows in memory
_IN_FLIGHT = timedelta(minutes=2)  # a verdict is dated before it waits for the write lock
_QUARANTINES = select(quarantines, quarantines.c.id.label("quarantine_id")).order_by(quarantines.c.id)


class Quarantines:
    def __init__(
        self,
        engine: Engine,
        memes: Memes,
        events: Events,
        files: tuple[PictureFiles, PictureFiles, FeatureFiles],
        keep_days: float,
    ) -> None:
        self._engine = engine
        self._memes = memes
        self._sweeps = Sweeps(engine, events)
        self._pictures, self._vault, self._features = files
        self._keep = timedelta(days=keep_days)

    def pictures(self) -> Pictures:
        """Those that are in quarantine now."""
        with self._engine.connect() as connection:
            return quarantined(connection)

    def all(self) -> list[Quarantine]:
        with self._engine.connect() as connection:
            return [_quarantine(row) for row in connection.execute(_QUARANTINES)]

    def add(self, picture: Picture, who: str, reason: str | None) -> Quarantine:
        """Asked twice, it gives the first answer again, and finishes any move that a kill cut short."""
        same = _QUARANTINES.where(quarantines.c.picture == picture.digest, quarantines.c.released_at.is_(None))
        with self._changing(picture.digest, picture.fingerprint, is_undo=False) as (connection, copies):
            if not connection.execute(same).first():
                about = {"picture": picture.digest, "pdq": picture.fingerprint, "who": who, "reason": reason}
                connection.execute(insert(quarantines).values(created_at=datetime.now(UTC), **about))
                note(connection, "quarantine.added", quarantine=connection.execute(same).one().id, who=who)
            _mark_questions(connection, copies, withheld=True)
            row = connection.execute(same).one()
        self.put_away(each.picture for each in copies)
        return _quarantine(row)

    def put_away(self, barred: Iterable[str]) -> None:
        """Moves the pictures with these digests to the vault, and deletes their features."""
        digests = sorted(set(barred))
        self._pictures.blobs.each(lambda digest: self._pictures.move(digest, self._vault), digests)
        self._features.delete(*digests)

    def release(self, quarantine_id: int, who: str) -> Quarantine:
        """Its questions go back into the queue, for as long as if they were new."""
        row, now = self._row(quarantine_id), datetime.now(UTC)
        in_the_vault = {digest_of(each) for each in self._vault.all()}
        with self._changing(row.picture, row.pdq, is_undo=True) as (connection, copies):
            standing = (quarantines.c.id == row.id) & quarantines.c.released_at.is_(None)
            ending = update(quarantines).where(standing).values(released_at=now, released_by=who)
            if connection.execute(ending).rowcount:
                note(connection, "quarantine.released", quarantine=row.id, who=who)
            barred = quarantined(connection)
            freed = [each for each in copies if not barred.hold(each.picture, each.pdq)]
            _mark_questions(connection, freed, withheld=False, until=now + self._keep)
            for each in freed:
                if each.picture in in_the_vault and self._vault.move(each.picture, self._pictures):
                    keep(connection, meme_of(each), "report")  # so that it is deleted in time, if nothing needs it
        return _quarantine(self._row(quarantine_id))

    def files(self, quarantine_id: int) -> list[str]:
        """Where the picture and its copies are, if they were kept."""
        row = self._row(quarantine_id)
        digests = sorted({each.picture for each in self._copies(row.picture, row.pdq)})
        return [self._vault.where(digest) for digest in digests if self._vault.has(digest)]

    def overlapping(self, quarantine_id: int) -> list[int]:
        """The others that still hold its picture."""
        own, standing = self._row(quarantine_id), _QUARANTINES.where(quarantines.c.released_at.is_(None))
        with self._engine.connect() as connection:
            others = connection.execute(standing.where(quarantines.c.id != own.id)).all()
        picture = Pictures([(own.picture, own.pdq)])
        return [row.id for row in others if picture.hold(row.picture, row.pdq)]

    def whereabouts(self) -> dict[str, bool]:
        """Each picture that a meme has a claim to, by its digest, and whether it is in quarantine."""
        query = select(memes.c.picture, memes.c.pdq).where(CLAIMING, memes.c.picture.is_not(None))
        with self._engine.connect() as connection:
            barred = quarantined(connection)
            return {digest: barred.hold(digest, pdq) for digest, pdq in connection.execute(query)}

    def add_missing_fingerprints(self, stopping: threading.Event | None = None) -> None:
        """Fingerprints the plain pictures that were stored without one, if they are kept.

        The copies of one that is in quarantine are then taken in too.
        """
        lacking = select(memes.c.picture).where(memes.c.kept_for > "", memes.c.pdq.is_(None))
        barred = select(quarantines.c.picture).where(quarantines.c.pdq.is_(None), quarantines.c.released_at.is_(None))
        with self._engine.connect() as connection:
            digests = set(filter(None, connection.scalars(lacking.union(barred))))
        stopping = stopping or threading.Event()
        for digest in takewhile(lambda _: not stopping.wait(PAUSE), digests):
            with suppress(MemesiftError, OSError):  # its file is gone or damaged
                picture = decode_picture((self._vault if self._vault.has(digest) else self._pictures).get(digest))
                with writing(self._engine) as connection:
                    for table in (memes, quarantines):
                        its = update(table).where(table.c.picture == digest, table.c.pdq.is_(None))
                        connection.execute(its.values(pdq=picture.fingerprint))
                    standing = connection.execute(_QUARANTINES.where(quarantines.c.released_at.is_(None))).all()
                for row in (row for row in standing if look_alike(row.pdq, picture.fingerprint)):
                    with self._changing(row.picture, row.pdq, is_undo=False) as (connection, copies):
                        _mark_questions(connection, copies, withheld=True)
                    self.put_away(each.picture for each in copies)

    def has_file(self, digest: str) -> bool:
        return self._vault.has(digest)

    @contextmanager
    def _changing(
        self, digest: str, pdq: bytes | None, *, is_undo: bool
    ) -> Iterator[tuple[Connection, list[Row[Any]]]]:
        """Finding the copies reads every meme, so only those that came meanwhile are read under the write lock."""
        lately = select(verdicts.c.meme).where(verdicts.c.created_at >= datetime.now(UTC) - _IN_FLIGHT)
        earlier = self._copies(digest, pdq)
        with writing(self._engine) as connection:
            found = [*earlier, *self._copies(digest, pdq, memes.c.key.in_(lately))]
            copies = list({each.key: each for each in found}.values())
            yield connection, copies
            sweep = schedule_sweep(connection, (Reach(each.picture) for each in copies), is_undo=is_undo)
        self._sweeps.begin(sweep)

    def _row(self, quarantine_id: int) -> Row[Any]:
        with self._engine.connect() as connection:
            for row in connection.execute(_QUARANTINES):
                if row.id == quarantine_id:
                    return row
        raise NotFoundError(f"There is no quarantine {quarantine_id}. See: memesift quarantine list")

    def _copies(self, digest: str, pdq: bytes | None, *among: ColumnElement[bool]) -> list[Row[Any]]:
        """Returns the memes on this picture or a copy of it, whatever their text."""
        query = select(memes.c.key, *MEME_COLUMNS).where(memes.c.picture.is_not(None), *among)
        with self._engine.connect() as connection:
            rows = connection.execute(query.execution_options(yield_per=_AT_ONCE))
            return [row for row in rows if row.picture == digest or look_alike(row.pdq, pdq)]


def _mark_questions(
    connection: Connection, about: Sequence[Row[Any]], withheld: bool, until: datetime | None = None
) -> None:
    """With `until`, those that were withheld and can expire last till then."""
    asked_about = select(reviews.c.meme).where(reviews.c.meme.in_(bindparam("some", expanding=True))).distinct()
    if not (keys := [{"key": row.meme} for row in among(connection, asked_about, (each.key for each in about))]):
        return
    its = update(reviews).where(reviews.c.meme == bindparam("key"))
    if until:
        connection.execute(
            its.where(reviews.c.withheld, reviews.c.expires_at.is_not(None)).values(expires_at=until), keys
        )
    connection.execute(its.values(withheld=withheld, held_until=None), keys)


def _quarantine(row: Row[Any]) -> Quarantine:
    return Quarantine.model_validate(row, from_attributes=True)
