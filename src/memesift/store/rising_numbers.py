"""Tells a reader how far it may follow a column of rising numbers, so that it passes no row that is yet to commit.

Concurrent transactions commit their numbers out of order. So each first publishes the highest number that it can see,
as the key of a shared advisory lock, and then takes only higher ones. No open transaction has a number up to the
lowest of those keys. Neither writers nor readers wait for this.
"""

from typing import Literal

from sqlalchemy import Column, Connection, func, select, text

from memesift.store.concurrent_writes import is_concurrent
from memesift.store.database import is_embedded

_LOW_BITS, _HIGH_BITS = 31, 24  # of a number. A lock's key is two integers of 32 bits, and the first also has the tag


class RisingNumbers:
    def __init__(self, column: Column[int], tag: Literal[1, 2]) -> None:
        """Each column needs a `tag` of its own. `concurrent_writes.free_shard` has the keys with the tag 0."""
        self._highest = select(func.coalesce(func.max(column), 0))
        highest, first = f"SELECT coalesce(max({column.name}), 0) FROM {column.table.name}", tag << _HIGH_BITS
        key = f"{first} + (number >> {_LOW_BITS})::int, (number & {(1 << _LOW_BITS) - 1})::int"
        self._publish = text(f"SELECT pg_advisory_xact_lock_shared({key}) FROM ({highest}) AS highest (number)")
        self._complete = text(f"""
            SELECT least(({highest}), min(((classid::bigint - {first}) << {_LOW_BITS}) + objid::bigint)) FROM pg_locks
            WHERE locktype = 'advisory' AND objsubid = 2 AND classid::bigint >> {_HIGH_BITS} = {tag}
            AND database = (SELECT oid FROM pg_database WHERE datname = current_database())""")

    def begin_adding(self, connection: Connection) -> None:
        """Holds readers back until this transaction ends. Call it before choosing any new number."""
        if is_concurrent(connection):
            connection.execute(self._publish)

    def highest(self, connection: Connection) -> int:
        return int(connection.execute(self._highest).scalar_one())

    def complete_up_to(self, connection: Connection) -> int:
        """Returns a number up to which every row is committed. It includes all from before any `database.writing`."""
        return self.highest(connection) if is_embedded(connection) else connection.execute(self._complete).scalar_one()
