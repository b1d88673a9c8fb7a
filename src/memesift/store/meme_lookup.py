"""Finds the rows that are about a meme or its copies: an index narrows them, and `matching.label_rules` decides.

Every query that is passed in must select `lookup` and `MEME_COLUMNS`.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from operator import attrgetter, itemgetter
from typing import Any, NamedTuple, Self

from sqlalchemy import Column, Connection, Row, Select, select

from memesift.matching.hash_index import HashIndex, look_alike
from memesift.matching.label_rules import same_meme, words_lookup
from memesift.matching.near_duplicates import group_by, picture_identity, rows_with_same_picture
from memesift.schema.meme import Meme
from memesift.store.database import among
from memesift.store.memes import MEME_COLUMNS, meme_of
from memesift.store.tables import memes

MEMES = select(memes.c.key.label("meme"), memes.c.lookup, *MEME_COLUMNS)
_HASHES = select(memes.c.words_lookup, memes.c.pdq)


class Reach(NamedTuple):
    """The hashes by which to find the memes that a label or a quarantine may affect."""

    picture: str | None
    pdq: bytes | None = None
    lookup: str | None = None
    words_lookup: str | None = None
    any_words: bool = True
    """Whether it includes every meme on exactly this picture, whatever its words."""

    @classmethod
    def of(cls, meme: Meme) -> Self:
        """Returns the reach of a label on this meme."""
        digest, is_alone = meme.picture.digest if meme.picture else None, not meme.typed
        return cls(digest, meme.reading_pdq, meme.lookup, words_lookup(meme) if is_alone else None, is_alone)

    @classmethod
    def only(cls, meme: Meme | Row[Any]) -> Self:
        """Returns a reach that finds one meme. A row needs only its `picture` and `lookup`."""
        digest = (meme.picture.digest if meme.picture else None) if isinstance(meme, Meme) else meme.picture
        return cls(digest, lookup=meme.lookup, any_words=False)


def rows_about(
    connection: Connection, query: Select[Any], lookup: Column[str], wanted: Sequence[Meme]
) -> list[list[Row[Any]]]:
    """Returns, for each meme, the rows that are about the same meme."""
    lookups = [meme.lookup for meme in wanted]
    found = rows_with_same_picture(rows_by(connection, query, lookup, lookups), lookups, wanted)
    return [[row for row in rows if matches(same_meme, row, meme)] for meme, rows in zip(wanted, found, strict=True)]


def rows_about_any(
    connection: Connection, query: Select[Any], lookup: Column[str], wanted: Sequence[Meme]
) -> list[Row[Any]]:
    """Returns the rows of `rows_about`, each once. It stays fast when `wanted` are thousands of copies of one meme."""
    copies = group_by(lambda meme: meme.lookup, wanted)
    rows = _rows_by_lookup(connection, query, lookup, map(Reach.of, wanted))
    return [row for row in rows if any(map(partial(same_meme, meme_of(row)), copies[row.lookup]))]


def rows_within_reach(connection: Connection, query: Select[Any], reaches: Sequence[Reach]) -> list[Row[Any]]:
    """Returns the rows of every meme within these reaches, and perhaps of a few more. A row may be repeated."""
    rows = rows_of_picture_copies(connection, query, reaches)
    rows += _rows_by_lookup(connection, query, memes.c.lookup, reaches)
    whole_pictures = (each.picture for each in reaches if each.any_words and each.picture)
    return rows + among(connection, query, memes.c.picture, whole_pictures)


def rows_of_picture_copies(connection: Connection, query: Select[Any], reaches: Iterable[Reach]) -> list[Row[Any]]:
    """Returns the rows of memes whose picture is a copy of a reach's, with the same words in the picture.

    Only the reach of a meme that was sent with no text or caption has the `words_lookup` that this needs.
    """
    wanted = ((each.words_lookup, each.pdq) for each in reaches)
    return rows_that_read_the_same(connection, query, _HASHES, memes.c.words_lookup, wanted)


def rows_that_read_the_same(
    connection: Connection,
    query: Select[Any],
    hashes: Select[Any],
    column: Column[str],
    wanted: Iterable[tuple[str | None, bytes | None]],
) -> list[Row[Any]]:
    """Returns the rows of the memes with one of these `words_lookup`s and a picture that matches its PDQ hash.

    All wordless pictures share one `words_lookup`, so it first fetches only PDQ hashes, and then the matching rows.
    `hashes` is the query for those PDQ hashes, and `column` is the `words_lookup` column that it is filtered by.
    """
    copies, rows = group_by(itemgetter(0), wanted), list[Row[Any]]()
    for words, stored in rows_by(connection, hashes, column, copies).items():
        index = HashIndex((None, row.pdq) for row in stored)
        near = {stored[at].pdq for pdq in {pdq for _, pdq in copies[words]} for at in index.near(pdq)}
        rows += among(connection, query.where(memes.c.words_lookup == words), memes.c.pdq, near)
    return rows


def rows_by(
    connection: Connection, query: Select[Any], column: Column[str], values: Iterable[str | None]
) -> dict[str | None, list[Row[Any]]]:
    """Returns the rows that have each value in a column. `query` must select that column under its own name."""
    return group_by(attrgetter(column.name), among(connection, query, column, filter(None, values)))


def matches(rule: Callable[[Meme, Meme], bool], row: Row[Any], meme: Meme) -> bool:
    """Applies a rule to the row's meme and another. Pictures are compared first, which is quicker than texts."""
    digest, pdq = picture_identity(meme)
    return (row.picture == digest or look_alike(row.pdq, pdq)) and rule(meme_of(row), meme)


def _rows_by_lookup(
    connection: Connection, query: Select[Any], column: Column[str], reaches: Iterable[Reach]
) -> list[Row[Any]]:
    """Returns the rows that have the lookup of a reach, and either no picture or a copy of that reach's picture."""
    by_lookup, kept = group_by(lambda each: each.lookup, reaches), []
    for lookup, rows in rows_by(connection, query, column, by_lookup).items():
        pictures = HashIndex((each.picture, each.pdq) for each in by_lookup[lookup])
        kept += [row for row in rows if row.picture is None or pictures.contains(row.picture, row.pdq)]
    return kept
