"""The `removals` table, which lists the posts that stand removed. It repeats what `review.status` works out."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Connection, delete, insert, select

from memesift.store.database import among, execute_among
from memesift.store.tables import removals

_REMOVALS = select(removals)


class Removal(NamedTuple):
    decided_by: str
    policies: Mapping[str, str]
    """What decided under each policy that removes the post. A quarantine belongs to no policy."""
    removed_at: datetime


def of_posts(connection: Connection, ids: Iterable[str]) -> dict[str, Removal]:
    rows = among(connection, _REMOVALS, removals.c.verdict, ids)
    return {row.verdict: Removal(row.decided_by, row.policies, row.removed_at) for row in rows}


def replace(connection: Connection, by_post: Mapping[str, Removal | None]) -> None:
    """Stores each post's removal. None means that it has been restored."""
    delete_on(connection, by_post)
    if rows := [each._asdict() | {"verdict": post} for post, each in by_post.items() if each]:
        connection.execute(insert(removals), rows)


def delete_on(connection: Connection, ids: Iterable[str]) -> None:
    execute_among(connection, delete(removals), removals.c.verdict, ids)
