"""The `holds` table: the posts that await review, and whose platform waits for an event."""

from collections.abc import Iterable
from datetime import UTC, datetime

from sqlalchemy import Connection, bindparam, delete, select, update

from memesift.store.bulk_inserts import insert_rows
from memesift.store.database import in_chunks
from memesift.store.tables import holds, verdicts

_AT_ONCE = 500  # memes
_POSTS = select(verdicts.c.id).where(verdicts.c.meme.in_(bindparam("keys", expanding=True)))
_EXPIRE = update(holds).where(holds.c.verdict.in_(_POSTS))
_DUE = select(holds.c.verdict).where(holds.c.expires_at <= bindparam("now")).limit(bindparam("most"))
_END = delete(holds).where(holds.c.verdict == bindparam("post"))


def add(connection: Connection, verdict_ids: Iterable[str], until: datetime) -> None:
    insert_rows(connection, holds, [{"verdict": verdict, "expires_at": until} for verdict in verdict_ids])


def end(connection: Connection, verdict_ids: Iterable[str]) -> None:
    if rows := [{"post": verdict} for verdict in verdict_ids]:
        connection.execute(_END, rows)


def expire_now(connection: Connection, meme_keys: Iterable[str]) -> None:
    """Makes the holds on all posts of these memes due."""
    for some in in_chunks(list(meme_keys), _AT_ONCE):
        connection.execute(_EXPIRE, {"keys": some, "expires_at": datetime.now(UTC)})


def any_are_due(connection: Connection) -> bool:
    return connection.scalar(_DUE, {"now": datetime.now(UTC), "most": 1}) is not None


def lock_due(connection: Connection, most: int) -> list[str]:
    """Returns the verdict ids of some holds that are past their expiry time, and that no other transaction has."""
    return list(connection.scalars(_DUE.with_for_update(skip_locked=True), {"now": datetime.now(UTC), "most": most}))
