"""The `daily_counts` table, from which reports are made. It outlasts posts, as it holds nothing but counts.

A count belongs to one day in UTC and to one group: all posts, or those of one policy, one language or one country.
Groups are never crossed, which keeps the table small and keeps a count from pointing to one person.
"""

from collections import Counter
from datetime import date
from typing import Any, Literal, NamedTuple

from sqlalchemy import ColumnElement, Connection, exists, func, literal, select

from memesift.store.bulk_inserts import add_to_rows
from memesift.store.concurrent_writes import free_shard
from memesift.store.tables import daily_counts

Breakdown = Literal["total", "policy", "language", "country"]
UNKNOWN = "unknown"
"""The name of the group of posts that have no language, or no country."""


class Key(NamedTuple):
    day: date
    breakdown: Breakdown
    name: str
    figure: str


class Origin(NamedTuple):
    """The day on which something is counted, and the language and the country of its post."""

    day: date
    language: str | None
    country: str | None


class Counts(Counter[Key]):
    def add_overall(self, origin: Origin, figure: str, amount: int = 1) -> None:
        """Counts something in the total, and under its language and its country."""
        self[Key(origin.day, "total", "", figure)] += amount
        self[Key(origin.day, "language", origin.language or UNKNOWN, figure)] += amount
        self[Key(origin.day, "country", origin.country or UNKNOWN, figure)] += amount

    def add_under(self, policy: str, origin: Origin, figure: str, amount: int = 1) -> None:
        self[Key(origin.day, "policy", policy, figure)] += amount


def add(connection: Connection, counts: Counts, instead_of: Counts | None = None) -> None:
    """Adds counts to the stored ones. `instead_of` is what the same rows had added before they changed."""
    change = Counter(counts)
    change.subtract(instead_of)
    if rows := [key._asdict() | {"amount": amount} for key, amount in change.items() if amount]:
        shard = free_shard(connection)
        add_to_rows(connection, daily_counts, [row | {"shard": shard} for row in rows])


def is_empty(connection: Connection) -> bool:
    return not connection.scalar(select(exists().select_from(daily_counts)))


def sums(connection: Connection, *days: ColumnElement[bool]) -> list[tuple[str, str, str, int]]:
    """Returns each group's breakdown, name, figure and amount over these days. A `day` is a breakdown here too."""
    group, amount = daily_counts.c["breakdown", "name", "figure"], daily_counts.c.amount
    by_group: Any = select(*group, func.sum(amount)).where(*days).group_by(*group)
    by_day: Any = select(literal("day"), *daily_counts.c["day", "figure"], amount)
    by_day = by_day.where(*days, daily_counts.c.breakdown == "total")
    rows = (row for query in (by_group, by_day) for row in connection.execute(query))
    return [(breakdown, str(name), figure, int(total)) for breakdown, name, figure, total in rows]
