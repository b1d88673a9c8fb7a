"""Finds the altered copies of a meme or a picture among all stored memes, with this process's index of their codes."""

import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np
from sqlalchemy import Connection, Row, Select, exists, select

from memesift.matching.copy_codes import Probe, parse_codes
from memesift.matching.copy_index import CopyIndex
from memesift.matching.copy_rules import Match, match_copy, match_picture
from memesift.matching.hash_index import look_alike
from memesift.matching.label_rules import covers
from memesift.schema.meme import Meme, Picture
from memesift.store.database import among, in_chunks
from memesift.store.meme_lookup import MEMES
from memesift.store.memes import SERIALS, meme_of
from memesift.store.table_index import TableIndex
from memesift.store.tables import memes, verdicts

PAGE = 64  # a search ends once this many of the next nearest memes hold no copy
_NEWEST = 2_000_000  # memes
_REBUILT_AFTER = 6 * 3600  # seconds
_NEWEST_LEFT_OUT = select(memes.c.serial).where(memes.c.serial > 0).order_by(memes.c.serial.desc()).limit(1)
_STORED = MEMES.add_columns(memes.c.kept_for)
_POSTED = _STORED.where(exists().where(verdicts.c.meme == memes.c.key))


class Copy(NamedTuple):
    key: str
    meme: Meme
    match: Match
    can_be_shown: bool
    """Whether its picture is kept, or it has none."""


class CodeIndex(TableIndex):
    """It takes 40 bytes a meme. In a larger home, it has the newest memes and those whose pictures are kept."""

    rows: ClassVar[Any] = select(memes.c.serial, memes.c.codes)
    numbers = SERIALS

    def __init__(self) -> None:
        super().__init__()
        self._began = time.monotonic()
        self._serials, self._codes = bytearray(), bytearray()

    def catch_up(self, connection: Connection, end: int) -> None:
        if not self.last and (left_out := connection.scalar(_NEWEST_LEFT_OUT.offset(_NEWEST))):
            kept = connection.execute(self.rows.where(memes.c.kept_for > "", memes.c.serial + 0 <= left_out)).all()
            with self._lock:
                if not self.last:
                    self.add(kept)
                    self.last = left_out
        super().catch_up(connection, end)

    def add(self, rows: Sequence[Row[Any]]) -> None:
        self._serials += np.array([row.serial for row in rows], np.int64).tobytes()
        self._codes += b"".join(row.codes for row in rows)

    def is_stale(self) -> bool:
        return time.monotonic() > self._began + _REBUILT_AFTER

    def rankings(self, probe: Probe) -> list[list[int]]:
        """Returns the serials of the memes that are near, in each order of `Probe.rankings`."""
        with self._lock:  # a buffer cannot grow while NumPy reads it
            rankings = probe.rankings(parse_codes(self._codes))
            return [np.frombuffer(self._serials, np.int64)[rows].tolist() for rows in rankings]


def posted_copies(connection: Connection, original: Meme) -> Iterator[Copy]:
    """Yields the posted memes that would match a labelled one if they arrived now, the nearest first.

    Tight copies are left out, as its labels apply to them anyway.
    """
    (index := CopyIndex()).add([(0, original)])

    def rule(meme: Meme) -> Match | None:
        if covers(original, meme):
            return "certain"
        return match_copy(original, meme) if index.candidates(meme) else None

    return (each for each in _search(connection, _POSTED, Probe.of(original), rule) if not covers(original, each.meme))


def picture_copies(connection: Connection, picture: Picture) -> Iterator[Copy]:
    """Yields the memes on this picture or a copy of it, whatever their words, the nearest first."""
    known: dict[str, Match | None] = {picture.digest: "certain"}

    def rule(meme: Meme) -> Match | None:
        if (other := meme.picture) and other.digest not in known:
            is_tight = look_alike(picture.fingerprint, other.fingerprint)
            known[other.digest] = "certain" if is_tight else match_picture(picture.signature, other.signature)
        return known[other.digest] if other else None

    return _search(connection, _STORED, Probe.of_picture(picture.signature), rule)


def _search(
    connection: Connection, query: Select[Any], probe: Probe, rule: Callable[[Meme], Match | None]
) -> Iterator[Copy]:
    seen: set[int] = set()
    for ranking in CodeIndex.of(connection).rankings(probe):
        for page in in_chunks([serial for serial in ranking if serial not in seen], PAGE):
            seen.update(page)
            rows = among(connection, query, memes.c.serial, page)
            copies = [
                Copy(row.meme, meme, match, can_be_shown=not row.picture or row.kept_for not in (None, "nothing"))
                for row in rows
                if (match := rule(meme := meme_of(row)))
            ]
            yield from copies
            if len(rows) > PAGE // 2 and not copies:  # a page of memes that are mostly deleted shows nothing
                break
