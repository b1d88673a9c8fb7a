"""The `rate_limits` table, in which replicas add up what each key has used of its allowance."""

import time
from collections.abc import Mapping
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, Engine, Float, case, cast, extract, func, select
from sqlalchemy.dialects import postgresql, sqlite

from memesift.store.database import is_embedded
from memesift.store.tables import keys, rate_limits

_CLOCK = select(cast(extract("epoch", func.clock_timestamp()), Float))
_OF_WORKING_KEYS = select(rate_limits, keys.c.per_minute).join(keys).where(keys.c.revoked_at.is_(None))


class Usage(NamedTuple):
    requests: float
    per_minute: int


def add_usage(engine: Engine, new: Mapping[str, Usage]) -> dict[str, Usage]:
    """Counts one replica's new requests by key id. Returns what all have used of each key that has not been refilled.

    Each row changes in one statement, so on PostgreSQL this needs no write lock and waits for no other writer.
    """
    with engine.begin() as connection:
        now = _now(connection)
        for key, (requests, per_minute) in sorted(new.items()):  # sorted, so that two replicas cannot deadlock
            refilled = _at_least_zero(now - rate_limits.c.counted_at) * (per_minute / 60)
            changed = {"used": _at_least_zero(rate_limits.c.used - refilled) + requests, "counted_at": now}
            insert = (sqlite.insert if is_embedded(connection) else postgresql.insert)(rate_limits)
            first = insert.values(key=key, used=requests, counted_at=now)
            connection.execute(first.on_conflict_do_update(index_elements=["key"], set_=changed))
        return {
            row.key: Usage(max(row.used - max(now - row.counted_at, 0) * row.per_minute / 60, 0), row.per_minute)
            for row in connection.execute(_OF_WORKING_KEYS)
        }


def _now(connection: Connection) -> float:
    """Returns the database's time, as the clocks of replicas differ."""
    return time.time() if is_embedded(connection) else float(connection.execute(_CLOCK).scalar_one())


def _at_least_zero(value: ColumnElement[float]) -> ColumnElement[float]:
    return case((value > 0, value), else_=0.0)
