"""The `removals` table, which lists the posts that stand removed. It repeats what `review.status` works out."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, delete, insert, select

from memesift.store.database import among, execute_among
from memesift.store.tables import removals, verdicts

_REMOVALS = select(removals)
_REMOVED_VERDICTS = select(*verdicts.c["id", "ref", "meme"]).join_from(verdicts, removals)


class Removal(NamedTuple):
    decided_by: str
    """What removed the post. A person who confirms the removal later does not change it."""
    policies: Mapping[str, str]
    """What removed the post under each policy that now does. A quarantine belongs to no policy."""
    removed_at: datetime


def of_posts(connection: Connection, ids: Iterable[str]) -> dict[str, Removal]:
    rows = among(connection, _REMOVALS, removals.c.verdict, ids)
    return {row.verdict: Removal(row.decided_by, row.policies, row.removed_at) for row in rows}


def removed_verdicts(connection: Connection, refs: Iterable[str]) -> list[Row[Any]]:
    """Returns the `id`, `ref` and `meme` of each verdict that has a removal and one of these refs."""
    return among(connection, _REMOVED_VERDICTS, verdicts.c.ref, refs)


def replace(connection: Connection, by_post: Mapping[str, Removal | None]) -> None:
    """Stores each post's removal. None means that it has been restored."""
    delete_on(connection, by_post)
    if rows := [each._asdict() | {"verdict": post} for post, each in by_post.items() if each]:
        connection.execute(insert(removals), rows)


def delete_on(connection: Connection, ids: Iterable[str]) -> None:
    execute_among(connection, delete(removals), removals.c.verdict, ids)
