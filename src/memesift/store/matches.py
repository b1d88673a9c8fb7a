"""Finds the rows that are about a meme or its copies: an index narrows them, and `decisions.matching` decides.

Every query here gives `lookup` and `MEME_COLUMNS`.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from operator import attrgetter
from typing import Any

from sqlalchemy import Column, Connection, Row, Select, bindparam, select

from memesift.decisions.copies import Pictures, look_alike, near_any
from memesift.decisions.matching import same_meme, words_lookup
from memesift.schema.meme import Meme
from memesift.store.database import among
from memesift.store.memes import MEME_COLUMNS, meme_of
from memesift.store.tables import memes

MEMES = select(memes.c.key.label("meme"), memes.c.lookup, *MEME_COLUMNS)
_HASHES = select(memes.c.words_lookup, memes.c.pdq)


def rows_about(
    connection: Connection, query: Select[Any], lookup: Column[str], wanted: Sequence[Meme]
) -> list[list[Row[Any]]]:
    """For each meme, the rows that are about the same meme."""
    found = rows_by(connection, query, lookup, (meme.lookup for meme in wanted))
    return [[row for row in found[meme.lookup] if matches(same_meme, row, meme)] for meme in wanted]


def rows_about_any(
    connection: Connection, query: Select[Any], lookup: Column[str], wanted: Sequence[Meme]
) -> list[Row[Any]]:
    """The same rows, each once. It stays quick where `wanted` are thousands of copies of one meme."""
    copies = _by(lambda meme: meme.lookup, wanted)
    rows = _with_their_pictures(rows_by(connection, query, lookup, copies), copies)
    return [row for row in rows if _is_one_of(meme_of(row), copies[row.lookup])]


def rows_within_reach(connection: Connection, query: Select[Any], labelled: Sequence[Meme]) -> list[Row[Any]]:
    """The rows of every meme that a label on one of these may cover or reach, and perhaps of a few more.

    A row may be there more than once.
    """
    alone = [meme for meme in labelled if not meme.typed]
    rows = rows_that_read_the_same(connection, query, _HASHES, memes.c.words_lookup, alone)
    for column, copies in (
        (memes.c.lookup, _by(lambda meme: meme.lookup, labelled)),
        (memes.c.picture, _by(lambda meme: meme.picture.digest if meme.picture else None, alone)),
    ):
        rows += _with_their_pictures(rows_by(connection, query, column, copies), copies)
    return rows


def rows_that_read_the_same(
    connection: Connection, query: Select[Any], hashes: Select[Any], column: Column[str], wanted: Sequence[Meme]
) -> list[Row[Any]]:
    """The rows of the memes whose pictures are copies of these and read the same.

    All pictures without words read the same, so only their hashes are fetched at first. `hashes` selects those that
    are worth comparing, and `column` holds their `words_lookup`.
    """
    copies, rows = _by(words_lookup, wanted), list[Row[Any]]()
    for words, stored in rows_by(connection, hashes, column, copies).items():
        near = near_any([row.pdq for row in stored], {meme.pdq for meme in copies[words] if meme.pdq})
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
    return (row.picture == digest or look_alike(row.pdq, meme.pdq)) and rule(meme_of(row), meme)


def _by(value: Callable[[Meme], str | None], wanted: Iterable[Meme]) -> dict[str | None, list[Meme]]:
    grouped = defaultdict(list)
    for meme in wanted:
        grouped[value(meme)].append(meme)
    return grouped


def _with_their_pictures(
    found: dict[str | None, list[Row[Any]]], copies: dict[str | None, list[Meme]]
) -> list[Row[Any]]:
    kept = []
    for value, rows in found.items():
        pictures = Pictures((meme.picture.digest, meme.whole_pdq) for meme in copies[value] if meme.picture)
        kept += [row for row in rows if row.picture is None or pictures.hold(row.picture, row.pdq)]
    return kept


def _is_one_of(meme: Meme, others: Iterable[Meme]) -> bool:
    return any(same_meme(meme, other) for other in others)


@lru_cache(maxsize=32)
def _of_some(query: Select[Any], column: Column[str]) -> Select[Any]:
    """Building a statement takes SQLAlchemy longer than running it, and some of these run for every batch."""
    return query.where(column.in_(bindparam("some", expanding=True)))
