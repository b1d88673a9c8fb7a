"""Write transactions that run beside each other on PostgreSQL, such as those that record verdicts.

They share the write lock that `database.writing` takes alone. So each comes wholly before or wholly after every label,
quarantine and erasure. Among themselves, they lock by name the few things that two of them could both change.

None can deadlock, because each waits only in this order, and in sorted order within a step:

1. for its turn, or for the names of its posts and of its new clusters
2. for another's insert or deletion of the same meme, and then its insert of the same match or listed meme
3. for the names of the memes that it keeps or queues
4. for the names of the clusters whose posts it counts
5. for the rows of the review tasks to which it adds copies

Any other lock is only tried. A transaction that cannot do without one is rolled back, and runs again alone. So is one
that has a rare change to make. In a transaction that is alone, as on SQLite, nothing here has any effect.

Upkeep's deletion of old posts waits only for rows of `clusters`, which a batch locks after step 2. The
expiry of holds waits for nothing, so a batch may wait for its rows at any step.
"""

from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import TypeVar

from sqlalchemy import Connection, Engine, text

from memesift.store import postgres
from memesift.store.database import transaction, writing

T = TypeVar("T")

_IS_CONCURRENT = "is_concurrent"
_MOST_NAMES = 512  # in one step. By default, the server has room for 64 locks a connection on average
_EACH = "FROM unnest(CAST(:keys AS bigint[])) AS key"
_LOCK = text(f"SELECT count(pg_advisory_xact_lock(key)) {_EACH}")
_TRY = text(f"SELECT bool_and(pg_try_advisory_xact_lock(key)) {_EACH}")
_TRY_SHARED = text(f"SELECT bool_and(pg_try_advisory_xact_lock_shared(key)) {_EACH}")
_FREE_SHARD = text(
    "SELECT shard FROM generate_series(0, 255) AS shard WHERE pg_try_advisory_xact_lock(0, shard) LIMIT 1"
)


class _MustBeAloneError(Exception):
    pass


def write_concurrently(engine: Engine, work: Callable[[Connection], T]) -> T:
    """Runs `work` in a write transaction, and returns its result. It may be rolled back and run a second time."""
    if engine.dialect.name == "postgresql":
        with suppress(_MustBeAloneError), transaction(engine, postgres.WRITE_SHARED) as connection:
            return work(connection.execution_options(**{_IS_CONCURRENT: True}))
    with writing(engine) as connection:
        return work(connection)


def write_in_turn(engine: Engine, name: str, work: Callable[[Connection], T]) -> T:
    """Does the same as `write_concurrently`, but beside no other transaction that has this name."""

    def in_turn(connection: Connection) -> T:
        lock(connection, [name])
        return work(connection)

    return write_concurrently(engine, in_turn)


def is_concurrent(connection: Connection) -> bool:
    return bool(connection.get_execution_options().get(_IS_CONCURRENT))


def require_exclusive(connection: Connection) -> None:
    """Returns only in a transaction that is alone. Any other is rolled back, and runs again alone."""
    if is_concurrent(connection):
        raise _MustBeAloneError


def lock(connection: Connection, names: Iterable[str]) -> bool:
    """Waits for these names, and holds them until the transaction ends.

    Returns True if it took any, in which case what was read about them before may have changed.
    """
    if keys := _keys(connection, names):
        connection.execute(_LOCK, {"keys": keys})
    return bool(keys)


def try_lock(connection: Connection, names: Iterable[str], *, shared: bool = False) -> bool:
    """Takes these names without waiting. Returns False if another transaction has one of them."""
    keys = _keys(connection, names)
    return not keys or bool(connection.scalar(_TRY_SHARED if shared else _TRY, {"keys": keys}))


def free_shard(connection: Connection) -> int:
    """Returns the lowest number that no other open transaction has, so that it has rows of counters to itself."""
    if not is_concurrent(connection):
        return 0
    if (shard := connection.scalar(_FREE_SHARD)) is None:
        raise _MustBeAloneError
    return int(shard)


def _keys(connection: Connection, names: Iterable[str]) -> str | None:
    """Returns the names' keys in sorted order, as the text of an array. It is None if there is nothing to lock."""
    keys = sorted(set(map(postgres.lock_key, names))) if is_concurrent(connection) else []
    if len(keys) > _MOST_NAMES:
        raise _MustBeAloneError
    return f"{{{','.join(map(str, keys))}}}" if keys else None
