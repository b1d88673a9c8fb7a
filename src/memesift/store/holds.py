"""The `holds` table: the posts that await review, and whose platform waits for an event."""

from collections.abc import Iterable
from datetime import UTC, datetime

from sqlalchemy import Connection, bindparam, delete, insert, select, update

from memesift.store.tables import holds, verdicts

_ADD = insert(holds)
_END = delete(holds).where(holds.c.verdict == bindparam("post"))


def add(connection: Connection, verdict_ids: Iterable[str], until: datetime) -> None:
    if rows := [{"verdict": verdict, "expires_at": until} for verdict in verdict_ids]:
        connection.execute(_ADD, rows)


def end(connection: Connection, verdict_ids: Iterable[str]) -> None:
    if rows := [{"post": verdict} for verdict in verdict_ids]:
        connection.execute(_END, rows)


def expire_now(connection: Connection, meme_keys: Iterable[str]) -> None:
    """Makes the holds on all posts of these memes due."""
    posts = select(verdicts.c.id).where(verdicts.c.meme == bindparam("key"))
    expire = update(holds).where(holds.c.verdict.in_(posts)).values(expires_at=datetime.now(UTC))
    connection.execute(expire, [{"key": key} for key in meme_keys])


def due(connection: Connection, most: int) -> list[str]:
    """Returns the verdict ids of some holds that are past their expiry time."""
    return list(connection.scalars(select(holds.c.verdict).where(holds.c.expires_at <= datetime.now(UTC)).limit(most)))
