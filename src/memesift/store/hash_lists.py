"""The `hash_lists` table with this process's index of each list, and the `listed` table of the memes that they have."""

from collections.abc import Callable, Iterable, Mapping
from datetime import UTC, datetime
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from sqlalchemy import Connection, Engine, Row, delete, insert, select, update

from memesift.matching.list_index import ListIndex
from memesift.schema.hash_list import ListRule, StoredList
from memesift.schema.meme import PDQ_BYTES, Picture
from memesift.store.bulk_inserts import insert_new_rows
from memesift.store.database import among, execute_among
from memesift.store.tables import hash_lists, listed, memes

_LISTS = select(*hash_lists.c[tuple(StoredList.model_fields)]).order_by(hash_lists.c.name)
_LISTED = select(*listed.c["meme", "hash_list"])
_ENTRIES = select(listed, *memes.c["picture", "lookup"]).join_from(listed, memes)


class Entry(NamedTuple):
    """The hash in a list that is nearest to a picture's."""

    hash: bytes
    distance: int


class _Loaded(NamedTuple):
    imported_at: datetime
    hashes: bytes
    search: ListIndex


_loaded = WeakKeyDictionary[Engine, dict[str, _Loaded]]()


def all_lists(connection: Connection) -> dict[str, StoredList]:
    return {row.name: StoredList.model_validate(row, from_attributes=True) for row in connection.execute(_LISTS)}


def hashes_of(connection: Connection, name: str) -> bytes:
    return connection.scalar(select(hash_lists.c.hashes).where(hash_lists.c.name == name)) or b""


def list_search(connection: Connection) -> Callable[[Picture], dict[str, Entry]]:
    """Returns a function that finds a newly decoded picture in every list. It first indexes any new list."""
    before, lists = _loaded.get(connection.engine, {}), {}
    for row in connection.execute(_LISTS).all():
        if (known := before.get(row.name)) is None or known.imported_at != row.imported_at:
            hashes = hashes_of(connection, row.name)
            known = _Loaded(row.imported_at, hashes, ListIndex(hashes, row.distance))
        lists[row.name] = known
    _loaded[connection.engine] = lists

    def search(picture: Picture) -> dict[str, Entry]:
        hits = {name: each.search.nearest(picture.pdq_variants) for name, each in lists.items()}
        return {
            name: Entry(lists[name].hashes[hit.position * PDQ_BYTES : (hit.position + 1) * PDQ_BYTES], hit.distance)
            for name, hit in hits.items()
            if hit
        }

    return search


def save_list(connection: Connection, rule: ListRule, hashes: bytes) -> None:
    """Adds a list, or replaces the one that has its name."""
    row = rule.model_dump() | {"hashes": hashes, "size": len(hashes) // PDQ_BYTES, "imported_at": datetime.now(UTC)}
    exists = rule.name in all_lists(connection)
    connection.execute(update(hash_lists).where(hash_lists.c.name == rule.name) if exists else insert(hash_lists), row)


def stop_blocking(connection: Connection, policy: str) -> list[str]:
    """Sets the action of a policy's lists to `review`. Returns the names of those that it changed."""
    blocking = update(hash_lists).where(hash_lists.c.policy == policy, hash_lists.c.action == "block")
    return list(connection.scalars(blocking.values(action="review").returning(hash_lists.c.name)))


def delete_list(connection: Connection, name: str) -> None:
    connection.execute(delete(listed).where(listed.c.hash_list == name))
    connection.execute(delete(hash_lists).where(hash_lists.c.name == name))


def lists_with(connection: Connection, keys: Iterable[str]) -> set[tuple[str, str]]:
    """Returns a pair of a meme's key and a list's name for each list that has one of these memes."""
    return {(row.meme, row.hash_list) for row in among(connection, _LISTED, listed.c.meme, keys)}


def entries_of(connection: Connection, names: Iterable[str]) -> list[Row[Any]]:
    """Returns a row for each meme in these lists, with its `picture` and `lookup`."""
    return among(connection, _ENTRIES, listed.c.hash_list, names)


def add_entries(connection: Connection, found: Mapping[tuple[str, str], Entry]) -> set[str]:
    """Takes entries by a meme's key and a list's name, and stores the new ones. Returns the keys of their memes."""
    new = found.keys() - lists_with(connection, (key for key, _ in found))
    rows = [{"meme": key, "hash_list": name, **found[key, name]._asdict()} for key, name in new]
    return {key for key, _ in insert_new_rows(connection, listed, rows)}


def delete_entries(connection: Connection, keys: Iterable[str], name: str | None = None) -> None:
    """Takes these memes out of one list, or of all."""
    execute_among(
        connection, delete(listed).where(listed.c.hash_list == name) if name else delete(listed), listed.c.meme, keys
    )
