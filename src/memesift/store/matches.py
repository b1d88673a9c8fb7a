"""The `matches` table, which says that a meme is an altered copy of a labelled one, its original."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

from sqlalchemy import Connection, Row, bindparam, delete, select, update

from memesift.matching.copy_rules import Match
from memesift.store.bulk_inserts import insert_new_rows
from memesift.store.concurrent_writes import require_exclusive
from memesift.store.database import among
from memesift.store.meme_lookup import Reach
from memesift.store.tables import matches, memes, originals

Pair = tuple[str, str]
"""The keys of a copy and of its original."""

_MATCHES = select(matches)
_COPIES = select(matches.c.original, matches.c.match, *memes.c["key", "picture", "lookup"])
_COPIES = _COPIES.join_from(matches, memes, memes.c.key == matches.c.meme)
_KEYS = select(memes.c.key)
_CHANGE = update(matches).where(matches.c.meme == bindparam("copy"), matches.c.original == bindparam("of"))


def stored_matches(connection: Connection, keys: Iterable[str]) -> dict[Pair, Match | None]:
    """Returns the matches of these copies. None is a person's word that the meme is no copy of that original."""
    return {(row.meme, row.original): row.match for row in among(connection, _MATCHES, matches.c.meme, keys)}


def changes(stored: Mapping[Pair, Match | None], found: Mapping[Pair, Match | None]) -> dict[Pair, Match | None]:
    """Returns those of the `found` matches that are new, or that replace a stored one."""
    return {
        pair: match
        for pair, match in found.items()
        if pair not in stored or (match and stored[pair] and match != stored[pair])
    }


def save(connection: Connection, found: Mapping[Pair, Match | None]) -> set[str]:
    """Stores matches, except those of memes that have been erased. Returns the keys of the copies that it changed."""
    stored = stored_matches(connection, (copy for copy, _ in found))
    new = changes(stored, found)
    existing = {row.key for row in among(connection, _KEYS, memes.c.key, (key for pair in new for key in pair))}
    new = {pair: match for pair, match in new.items() if existing.issuperset(pair)}
    added = [{"meme": copy, "original": of, "match": new[copy, of]} for copy, of in new.keys() - stored.keys()]
    insert_new_rows(connection, matches, added)
    if rows := [{"copy": copy, "of": of, "match": new[copy, of]} for copy, of in new.keys() & stored.keys()]:
        require_exclusive(connection)
        connection.execute(_CHANGE, rows)
    return {copy for copy, _ in new}


def copies_of(connection: Connection, original_keys: Iterable[str]) -> list[Row[Any]]:
    """Returns a row for each match of these originals, with the copy's `key`."""
    return among(connection, _COPIES, matches.c.original, original_keys)


def reaches_of_copies(connection: Connection, original_keys: Iterable[str]) -> list[Reach]:
    return list(map(Reach.only, copies_of(connection, original_keys)))


def delete_about(connection: Connection, keys: Collection[str]) -> None:
    """Deletes what is stored about these memes, as copies and as originals."""
    for column in (matches.c.meme, matches.c.original, originals.c.meme):
        connection.execute(delete(column.table).where(column.in_(keys)))
