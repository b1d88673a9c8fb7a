"""Pictures that may be illegal. Their files are moved to a folder that nothing serves or trains from."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from typing import Any

from sqlalchemy import ColumnElement, Connection, Engine, Row, bindparam, insert, select, update

from memesift.decisions.copies import Pictures, look_alike
from memesift.schema.errors import NotFoundError
from memesift.schema.event import EventType
from memesift.schema.meme import Meme, Picture
from memesift.schema.quarantine import Quarantine
from memesift.store.audit_log import note
from memesift.store.database import writing
from memesift.store.erasure import CLAIMING
from memesift.store.events import Events
from memesift.store.files import FeatureFiles, PictureFiles
from memesift.store.memes import MEME_COLUMNS, Memes, keep
from memesift.store.rulings import quarantined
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
        self._events = events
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
        with self._changing("review.quarantined", picture.digest, picture.pdq) as (connection, copies):
            if not connection.execute(same).first():
                about = {"picture": picture.digest, "pdq": picture.pdq, "who": who, "reason": reason}
                connection.execute(insert(quarantines).values(created_at=datetime.now(UTC), **about))
                note(connection, "quarantine.added", quarantine=connection.execute(same).one().id, who=who)
            _mark_questions(connection, copies, withheld=True)
            row = connection.execute(same).one()
        self.put_away(copies)
        return _quarantine(row)

    def put_away(self, barred: Sequence[Meme]) -> None:
        digests = _digests(barred)
        self._pictures.blobs.each(lambda digest: self._pictures.move(digest, self._vault), digests)
        self._features.delete(*digests)

    def release(self, quarantine_id: int, who: str) -> Quarantine:
        """Its questions go back into the queue, for as long as if they were new."""
        row, now = self._row(quarantine_id), datetime.now(UTC)
        with self._changing("review.undone", row.picture, row.pdq) as (connection, copies):
            standing = (quarantines.c.id == row.id) & quarantines.c.released_at.is_(None)
            ending = update(quarantines).where(standing).values(released_at=now, released_by=who)
            if connection.execute(ending).rowcount:
                note(connection, "quarantine.released", quarantine=row.id, who=who)
            freed = quarantined(connection).without(copies)
            _mark_questions(connection, freed, withheld=False, until=now + self._keep)
            for meme in freed:
                if meme.picture and self._vault.move(meme.picture.digest, self._pictures):
                    keep(connection, meme, "report")  # so that it is deleted in time, if nothing needs it
        return _quarantine(self._row(quarantine_id))

    def files(self, quarantine_id: int) -> list[str]:
        """Where the picture and its copies are, if they were kept."""
        row = self._row(quarantine_id)
        digests = _digests(self._copies(row.picture, row.pdq))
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

    def has_file(self, digest: str) -> bool:
        return self._vault.has(digest)

    @contextmanager
    def _changing(self, kind: EventType, digest: str, pdq: bytes | None) -> Iterator[tuple[Connection, list[Meme]]]:
        """Finding the copies reads every meme, so only those that came meanwhile are read under the write lock."""
        lately = select(verdicts.c.meme).where(verdicts.c.created_at >= datetime.now(UTC) - _IN_FLIGHT)
        earlier = self._copies(digest, pdq)
        with writing(self._engine) as connection:
            found = [*earlier, *self._copies(digest, pdq, memes.c.key.in_(lately))]
            copies = list({meme.key: meme for meme in found}.values())
            with self._events.announcing(connection, kind, copies):
                yield connection, copies

    def _row(self, quarantine_id: int) -> Row[Any]:
        with self._engine.connect() as connection:
            for row in connection.execute(_QUARANTINES):
                if row.id == quarantine_id:
                    return row
        raise NotFoundError(f"There is no quarantine {quarantine_id}. See: memesift quarantine list")

    def _copies(self, digest: str, pdq: bytes | None, *among: ColumnElement[bool]) -> list[Meme]:
        """Whatever their text."""
        query = select(*MEME_COLUMNS).where(memes.c.picture.is_not(None), *among)
        with self._engine.connect() as connection:
            rows = connection.execute(query.execution_options(yield_per=_AT_ONCE))
            return [self._memes.from_row(row) for row in rows if row.picture == digest or look_alike(row.pdq, pdq)]


def _mark_questions(
    connection: Connection, about: Sequence[Meme], withheld: bool, until: datetime | None = None
) -> None:
    """With `until`, those that were withheld and can expire last till then."""
    if not about:
        return
    its, keys = update(reviews).where(reviews.c.meme == bindparam("key")), [{"key": meme.key} for meme in about]
    if until:
        connection.execute(
            its.where(reviews.c.withheld, reviews.c.expires_at.is_not(None)).values(expires_at=until), keys
        )
    connection.execute(its.values(withheld=withheld, held_until=None), keys)


def _digests(copies: Sequence[Meme]) -> list[str]:
    return sorted({meme.picture.digest for meme in copies if meme.picture})


def _quarantine(row: Row[Any]) -> Quarantine:
    return Quarantine.model_validate(row, from_attributes=True)
