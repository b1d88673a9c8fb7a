"""Quarantines pictures that may be illegal. Their files move to the vault, which nothing serves or trains from."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import takewhile
from typing import Any

from sqlalchemy import ColumnElement, Connection, Engine, Row, exists, select

from memesift.inputs.pictures import decode_picture, known_picture
from memesift.matching.hash_index import look_alike
from memesift.review.announcements import Events
from memesift.review.copy_scans import takes_effect
from memesift.review.states import TaskAction
from memesift.review.sweeps import Sweeps, schedule_sweep
from memesift.review.tasks import move
from memesift.schema.errors import BadInputError, MemesiftError, NotFoundError
from memesift.schema.meme import Picture
from memesift.schema.quarantine import Quarantine
from memesift.store import file_moves, judgements, quarantine_copies, quarantines, review_tasks, tables
from memesift.store.copy_search import picture_copies
from memesift.store.database import PAUSE, among, in_chunks, writing
from memesift.store.deletion import CLAIMING
from memesift.store.files import digest_of
from memesift.store.kept_files import KeptFiles
from memesift.store.meme_lookup import Reach
from memesift.store.memes import MEME_COLUMNS, SERIALS, keep, meme_of, set_missing_signatures
from memesift.store.quarantine_copies import HELD, HiddenPictures, PictureMatch
from memesift.store.quarantines import ACTIVE, BY_A_PERSON, QUARANTINES, quarantined
from memesift.store.tables import memes, reviews

_AT_ONCE = 10_000  # rows in memory
_COPIES_AT_ONCE, _DECODED_AT_ONCE = 50, 10
_MEMES = select(memes.c.key, *MEME_COLUMNS)


class Quarantines:
    def __init__(
        self,
        engine: Engine,
        events: Events,
        files: KeptFiles,
        keep_days: float,
    ) -> None:
        self._engine = engine
        self._sweeps = Sweeps(engine, events)
        self._files, self._pictures, self._vault = files, files.pictures, files.vault
        self._keep = timedelta(days=keep_days)

    def pictures(self) -> HiddenPictures:
        """Returns the pictures that are in quarantine now, or are held for an admin, and their altered copies."""
        return HiddenPictures(self._engine)

    def all(self) -> list[Quarantine]:
        """Returns people's quarantines, and those of altered copies that have not ended."""
        return [_as_quarantine(row) for row in self._rows(BY_A_PERSON | ACTIVE)]

    def count_held(self) -> int:
        return len(self._rows(*HELD))

    def add(self, picture: Picture, who: str, reason: str | None) -> Quarantine:
        """Quarantines a picture and its copies. Repeating it returns the same quarantine, and finishes moving files."""
        with self._withholding(picture.digest, picture.fingerprint) as connection:
            row = quarantines.add(connection, picture, who, reason)
        self._add_altered_copies(row)
        return _as_quarantine(row)

    def confirm(self, quarantine_id: int, who: str) -> Quarantine:
        """Quarantines a picture that was held as an uncertain match. It gets a quarantine of its own."""
        row = self._row(quarantine_id)
        if not row.held or row.released_at:
            raise BadInputError(f"Quarantine {quarantine_id} awaits no decision. See: memesift quarantine list")
        return self.add(_picture_of(row), who, f"Confirmed as a copy of quarantine {row.follows}.")

    def release(self, quarantine_id: int, who: str) -> Quarantine:
        """Ends a quarantine. Its review tasks return to the queue, and last as long as new ones."""
        row = self._row(quarantine_id)
        in_the_vault = {digest_of(each) for each in self._vault.all()}
        with self._changing(row.picture, _spreading_hash(row), is_undo=True) as (connection, copies):
            copies += _memes_on(connection, quarantine_copies.digests_of(connection, row.id))
            quarantines.release(connection, row.id, who)
            others = quarantined(connection)
            freed = [each for each in copies if not others.contains(each.picture, each.pdq)]
            tasks = review_tasks.find_by(connection, reviews.c.meme, (each.key for each in freed))
            review_tasks.renew(connection, move(connection, TaskAction.RESTORE, tasks), datetime.now(UTC) + self._keep)
            file_moves.schedule(connection, (each.picture for each in freed))
            for each in freed:
                if each.picture in in_the_vault:
                    keep(connection, meme_of(each), "report")  # so that it is deleted in time, if nothing needs it
        self._files.move(each.picture for each in freed)
        return _as_quarantine(self._row(quarantine_id))

    def files(self, quarantine_id: int) -> list[str]:
        """Returns the locations of the picture and its copies in the vault."""
        row = self._row(quarantine_id)
        with self._engine.connect() as connection:
            altered = quarantine_copies.digests_of(connection, row.id)
        digests = sorted({each.picture for each in self._copies(row.picture, _spreading_hash(row))} | altered)
        return [self._vault.where(digest) for digest in digests if self._vault.has(digest)]

    def overlapping(self, quarantine_id: int) -> list[int]:
        """Returns the ids of the other active quarantines that cover this one's picture."""
        own = self._row(quarantine_id)
        others = self._rows(ACTIVE, tables.quarantines.c.id != own.id)
        return [row.id for row in others if row.picture == own.picture or look_alike(_spreading_hash(row), own.pdq)]

    def quarantined_by_digest(self) -> dict[str, bool]:
        """Returns, by digest, whether each picture that a meme needs is in quarantine."""
        query = select(memes.c.picture, memes.c.pdq).where(CLAIMING, memes.c.picture.is_not(None))
        with self._engine.connect() as connection:
            index = quarantined(connection)
            return {digest: index.contains(digest, pdq) for digest, pdq in connection.execute(query)}

    def add_missing_fingerprints(self, stopping: threading.Event | None = None) -> None:
        """Gives fingerprints and signatures to the pictures that an earlier release stored without them.

        Any that turn out to be copies of a quarantined picture are quarantined too.
        """
        stopping = stopping or threading.Event()
        for some in takewhile(lambda _: not stopping.wait(PAUSE), in_chunks(self._unsigned(), _DECODED_AT_ONCE)):
            if pictures := list(filter(None, map(self._decode, some))):
                self._sign(pictures)
        for row in takewhile(lambda _: not stopping.is_set(), self._rows(ACTIVE, ~tables.quarantines.c.is_scanned)):
            with self._withholding(row.picture, row.pdq):
                pass
            self._add_altered_copies(row)

    def has_file(self, digest: str) -> bool:
        return self._vault.has(digest)

    def _unsigned(self) -> list[str]:
        """Returns the digests of the stored pictures that lack a hash: quarantined ones, labelled ones, the rest."""
        lacking = tables.quarantines.c.signature.is_(None) | tables.quarantines.c.pdq.is_(None)
        hidden = [row.picture for row in self._rows(ACTIVE, lacking)]
        kept = select(memes.c.picture).where(memes.c.kept_for > "", memes.c.signature.is_(None) | memes.c.pdq.is_(None))
        is_labelled = exists().where(tables.labels.c.meme == memes.c.key)
        with self._engine.connect() as connection:
            return list(filter(None, dict.fromkeys([*hidden, *connection.scalars(kept.order_by(~is_labelled))])))

    def _decode(self, digest: str) -> Picture | None:
        with suppress(MemesiftError, OSError):  # its file is gone or damaged
            picture = decode_picture((self._vault if self._vault.has(digest) else self._pictures).get(digest))
            return replace(picture, digest=digest)
        return None

    def _sign(self, pictures: Sequence[Picture]) -> None:
        with writing(self._engine) as connection:
            set_missing_signatures(connection, pictures)
            for picture in pictures:
                quarantines.set_missing_fingerprint(connection, picture.digest, picture.fingerprint)
                quarantines.set_missing_signature(connection, picture)
            quarantine_copies.scan_all_again(connection)

    def _add_altered_copies(self, row: Row[Any]) -> None:
        """Quarantines or holds the stored altered copies of a quarantine's picture. Workers find the later ones."""
        with self._engine.connect() as connection:
            earlier = filter(takes_effect, picture_copies(connection, _picture_of(row)))
            copies = ((each.meme.picture, each.match) for each in earlier)
            found = [
                PictureMatch(picture, row.id, match)
                for picture, match in dict.fromkeys(copies)
                if picture and not quarantine_copies.is_decided(connection, row, picture)
            ]
        for some in in_chunks(found, _COPIES_AT_ONCE):
            with writing(self._engine) as connection:
                digests, sweep = withhold_copies(connection, some)
            self._files.move(digests)
            self._sweeps.begin(sweep)
        with writing(self._engine) as connection:
            quarantine_copies.end_needless_holds(connection, row.who)
            quarantine_copies.set_scanned(connection, row.id)

    @contextmanager
    def _withholding(self, digest: str, pdq: bytes | None) -> Iterator[Connection]:
        """Yields a transaction that withholds the tasks on a picture's copies. Afterwards it moves their files."""
        with self._changing(digest, pdq, is_undo=False) as (connection, copies):
            yield connection
            tasks = review_tasks.find_by(connection, reviews.c.meme, (each.key for each in copies))
            move(connection, TaskAction.WITHHOLD, tasks)
            judgements.erase_reasons(connection, (each.key for each in copies))
            file_moves.schedule(connection, (each.picture for each in copies))
        self._files.move(each.picture for each in copies)

    @contextmanager
    def _changing(
        self, digest: str, pdq: bytes | None, *, is_undo: bool
    ) -> Iterator[tuple[Connection, list[Row[Any]]]]:
        """Yields a write transaction and the memes on a picture's copies, and then sweeps their posts.

        Finding the copies reads every meme, and then those that arrived meanwhile. Only the few that arrive during
        that second pass are read under the write lock.
        """
        found, unread = list[Row[Any]](), list[ColumnElement[bool]]()
        for _ in range(2):
            with self._engine.connect() as connection:
                complete = SERIALS.complete_up_to(connection)
            found, unread = found + self._copies(digest, pdq, *unread), [memes.c.serial > complete]
        with writing(self._engine) as connection:
            found += self._copies(digest, pdq, *unread)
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
        query = _MEMES.where(memes.c.picture.is_not(None), *conditions)
        with self._engine.connect() as connection:
            if pdq is None:
                query = query.where(memes.c.picture == digest)
            rows = connection.execute(query.execution_options(yield_per=_AT_ONCE))
            return [row for row in rows if row.picture == digest or look_alike(row.pdq, pdq)]


def withhold_copies(connection: Connection, found: Sequence[PictureMatch]) -> tuple[set[str], str]:
    """Hides altered copies of quarantined pictures. Returns the digests whose files must move, and the sweep's id."""
    digests = quarantine_copies.add(connection, found)
    file_moves.schedule(connection, digests)
    keys = [row.key for row in _memes_on(connection, digests)]
    judgements.erase_reasons(connection, keys)
    move(connection, TaskAction.WITHHOLD, review_tasks.find_by(connection, reviews.c.meme, keys) if digests else [])
    return digests, schedule_sweep(connection, map(Reach, digests), is_undo=False)


def _memes_on(connection: Connection, digests: Iterable[str]) -> list[Row[Any]]:
    return among(connection, _MEMES, memes.c.picture, digests)


def _picture_of(row: Row[Any]) -> Picture:
    return known_picture(bytes, row.picture, row.pdq, 1, row.signature)


def _spreading_hash(row: Row[Any]) -> bytes | None:
    """Returns the fingerprint by which a quarantine covers tight copies. That of an altered copy covers none."""
    return None if row.follows else row.pdq


def _as_quarantine(row: Row[Any]) -> Quarantine:
    return Quarantine.model_validate(row, from_attributes=True)
