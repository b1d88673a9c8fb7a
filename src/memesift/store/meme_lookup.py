"""Finds the rows that are about a meme or its copies: an index narrows them, and `matching.label_rules` decides.

Every query here gives `lookup` and `MEME_COLUMNS`.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from itertools import chain
from operator import attrgetter, itemgetter
from typing import Any, NamedTuple, Self, TypeVar

from sqlalchemy import Column, Connection, Row, Select, bindparam, select

from memesift.matching.label_rules import same_meme, words_lookup
from memesift.matching.near_duplicates import Pictures, look_alike, near_any, on_its_picture
from memesift.schema.meme import Meme
from memesift.store.database import among
from memesift.store.memes import MEME_COLUMNS, meme_of
from memesift.store.tables import memes

MEMES = select(memes.c.key.label("meme"), memes.c.lookup, *MEME_COLUMNS)
_HASHES = select(memes.c.words_lookup, memes.c.pdq)


T = TypeVar("T")


class Reach(NamedTuple):
    """Says where to find the memes that a ruling may affect. It holds only hashes."""

    picture: str | None
    pdq: bytes | None = None
    lookup: str | None = None
    words_lookup: str | None = None
    any_words: bool = True
    """Whether it takes in every meme on the very same picture."""

    @classmethod
    def of(cls, meme: Meme) -> Self:
        """Returns the reach of a label on this meme."""
        digest, is_alone = meme.picture.digest if meme.picture else None, not meme.typed
        return cls(digest, meme.reading_pdq, meme.lookup, words_lookup(meme) if is_alone else None, is_alone)


def rows_about(
    connection: Connection, query: Select[Any], lookup: Column[str], wanted: Sequence[Meme]
) -> list[list[Row[Any]]]:
    """For each meme, the rows that are about the same meme."""
    lookups = [meme.lookup for meme in wanted]
    found = on_its_picture(rows_by(connection, query, lookup, lookups), lookups, wanted)
    return [[row for row in rows if matches(same_meme, row, meme)] for meme, rows in zip(wanted, found, strict=True)]


def rows_about_any(
    connection: Connection, query: Select[Any], lookup: Column[str], wanted: Sequence[Meme]
) -> list[Row[Any]]:
    """The same rows, each once. It stays quick where `wanted` are thousands of copies of one meme."""
    copies, reaches = _by(lambda meme: meme.lookup, wanted), _by(lambda each: each.lookup, map(Reach.of, wanted))
    rows = _with_their_pictures(rows_by(connection, query, lookup, copies), reaches)
    return [row for row in rows if _is_one_of(meme_of(row), copies[row.lookup])]


def rows_within_reach(connection: Connection, query: Select[Any], reaches: Sequence[Reach]) -> list[Row[Any]]:
    """The rows of every meme that a ruling may affect, and perhaps of a few more. A row may be there more than once."""
    rows = rows_of_copies_alone(connection, query, reaches)
    by_lookup = _by(lambda each: each.lookup, reaches)
    rows += _with_their_pictures(rows_by(connection, query, memes.c.lookup, by_lookup), by_lookup)
    whole_pictures = (each.picture for each in reaches if each.any_words)
    return [*rows, *chain.from_iterable(rows_by(connection, query, memes.c.picture, whole_pictures).values())]


def rows_of_copies_alone(connection: Connection, query: Select[Any], reaches: Iterable[Reach]) -> list[Row[Any]]:
    """The rows of the copies that read the same as those of the memes that are a picture alone."""
    wanted = ((each.words_lookup, each.pdq) for each in reaches)
    return rows_that_read_the_same(connection, query, _HASHES, memes.c.words_lookup, wanted)


def rows_that_read_the_same(
    connection: Connection,
    query: Select[Any],
    hashes: Select[Any],
    column: Column[str],
    wanted: Iterable[tuple[str | None, bytes | None]],
) -> list[Row[Any]]:
    """The rows of the memes that have one of these `words_lookup`s, on a picture that matches the PDQ hash beside it.

    All pictures without words read the same, so only their hashes are fetched at first. `hashes` selects those that
    are worth comparing, and `column` holds their `words_lookup`.
    """
    copies, rows = _by(itemgetter(0), wanted), list[Row[Any]]()
    for words, stored in rows_by(connection, hashes, column, copies).items():
        near = near_any([row.pdq for row in stored], {pdq for _, pdq in copies[words] if pdq})
        its = query.where(memes.c.words_lookup == words, memes.c.pdq.in_(bindparam("some", expanding=True)))
        rows += among(connection, its, near)
    return rows


def rows_by(
    connection: Connection, query: Select[Any], column: Column[str], values: Iterable[str | None]
) -> dict[str | None, list[Row[Any]]]:
    """The rows that have each value in a column, which `query` gives under its own name."""
    found: dict[str | None, list[Row[Any]]] = defaultdict(list)
    value_of = attrgetter(column.name)
    for row in among(connection, _of_some(query, column), filter(None, values)):
        found[value_of(row)].append(row)
    return found


def matches(rule: Callable[[Meme, Meme], bool], row: Row[Any], meme: Meme) -> bool:
    """Applies a rule to the row's meme and another. Pictures are compared first, which is quicker than texts."""
    digest = meme.picture.digest if meme.picture else None
    return (row.picture == digest or look_alike(row.pdq, meme.pdq or meme.reading_pdq)) and rule(meme_of(row), meme)


def _by(value: Callable[[T], str | None], wanted: Iterable[T]) -> dict[str | None, list[T]]:
    grouped = defaultdict(list)
    for each in wanted:
        grouped[value(each)].append(each)
    return grouped


def _with_their_pictures(
    found: dict[str | None, list[Row[Any]]], reaches: dict[str | None, list[Reach]]
) -> list[Row[Any]]:
    kept = []
    for value, rows in found.items():
        pictures = Pictures((each.picture, each.pdq) for each in reaches[value] if each.picture)
        kept += [row for row in rows if row.picture is None or pictures.hold(row.picture, row.pdq)]
    return kept


def _is_one_of(meme: Meme, others: Iterable[Meme]) -> bool:
    return any(same_meme(meme, other) for other in others)


@lru_cache(maxsize=32)
def _of_some(query: Select[Any], column: Column[str]) -> Select[Any]:
    """Building a statement takes SQLAlchemy longer than running it, and some of these run for every batch."""
    return query.where(column.in_(bindparam("some", expanding=True)))
