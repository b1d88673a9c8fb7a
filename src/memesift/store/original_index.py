"""This process's index of the `originals`, which finds the labelled memes that a new meme may be a copy of."""

from collections.abc import Iterable, Sequence
from typing import Any

from sqlalchemy import Connection, Row, select

from memesift.matching.copy_index import CopyIndex
from memesift.matching.copy_rules import Match, match_copy
from memesift.matching.hash_index import HashIndex
from memesift.matching.label_rules import covers
from memesift.schema.meme import Meme
from memesift.store.database import among
from memesift.store.memes import MEME_COLUMNS, meme_of
from memesift.store.table_index import TableIndex, proposed_rows
from memesift.store.tables import memes, originals

ORIGINALS: Any = select(*originals.c["id", "meme"], memes.c.kept_for, *MEME_COLUMNS).join_from(originals, memes)


class OriginalIndex(TableIndex):
    rows = ORIGINALS

    def __init__(self) -> None:
        super().__init__()
        self._copies = CopyIndex()
        self._unread_ids: list[int] = []
        self._unread = HashIndex()
        """The pictures that were labelled with no words, in the order of `_unread_ids`."""

    def add(self, rows: Sequence[Row[Any]]) -> None:
        self._copies.add((row.id, meme_of(row)) for row in rows)
        unread = list(filter(_is_unread, rows))
        self._unread_ids += [row.id for row in unread]
        self._unread.add((None, row.pdq) for row in unread)

    def matches(self, connection: Connection, wanted: Sequence[Meme]) -> dict[tuple[str, str], Match]:
        """Returns how surely each meme is an altered copy of an original, by their keys. Tight copies need no match."""
        found = {}
        for meme, rows in zip(wanted, self._candidates(connection, wanted), strict=True):
            for row in rows:
                if not covers(original := meme_of(row), meme) and (match := match_copy(original, meme)):
                    found[meme.key, row.meme] = match
        return found

    def unread_like(self, connection: Connection, wanted: Iterable[Meme]) -> list[Row[Any]]:
        """Returns the rows of the originals that resemble these memes, and whose words are not known."""
        rows, searched = [], list(wanted) if self._unread_ids else []
        for meme, loose in zip(searched, self._candidates(connection, searched), strict=True):
            tight = (self._unread_ids[at] for at in self._unread.near(meme.pdq or meme.reading_pdq))
            rows += [*among(connection, ORIGINALS, originals.c.id, tight), *loose]
        return list(filter(_is_unread, rows))

    def _candidates(self, connection: Connection, wanted: Sequence[Meme]) -> list[list[Row[Any]]]:
        return proposed_rows(connection, ORIGINALS, self._copies, self._copies.candidates, wanted)


def _is_unread(row: Row[Any]) -> bool:
    return bool(row.picture) and row.reading is None and not (row.text.strip() or row.caption.strip())
