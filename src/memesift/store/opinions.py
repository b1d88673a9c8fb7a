"""The `opinions` table. An opinion is a blind answer about a meme that already has a label, and it decides no post."""

from collections.abc import Collection
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Connection, Row, delete, insert, select

from memesift.store.audit_log import note
from memesift.store.database import execute_among
from memesift.store.memes import MEME_COLUMNS
from memesift.store.tables import labels, memes, opinions

OPINIONS = select(opinions, *labels.c["policy", "meme"], *MEME_COLUMNS).select_from(opinions.join(labels).join(memes))


def add(connection: Connection, task: Row[Any], violates: bool, who: str, reason: str | None) -> int:
    """Stores the answer to a review task that checks a label, and returns its id."""
    opinion = _reserve_label_id(connection, task.checked)
    asked = {"review": task.id, "kind": task.kind, "checked": task.checked, "language": task.language}
    said = {"violates": violates, "who": who, "reason": reason, "created_at": datetime.now(UTC)}
    connection.execute(insert(opinions).values(id=opinion, **asked, **said))
    note(connection, "opinion.given", opinion=opinion, label=task.checked, policy=task.policy, who=who)
    return opinion


def undo(connection: Connection, opinion: int, who: str) -> None:
    connection.execute(delete(opinions).where(opinions.c.id == opinion))
    note(connection, "opinion.undone", opinion=opinion, who=who)


def delete_on(connection: Connection, label_ids: Collection[int]) -> None:
    execute_among(connection, delete(opinions), opinions.c.checked, label_ids)


def _reserve_label_id(connection: Connection, copied: int) -> int:
    """Uses up the next label id, so that an opinion's receipt looks like a label's and one route undoes both.

    SQLite has no `nextval`, so this inserts a copy of a label and deletes it.
    """
    columns = [column for column in labels.c if not (column.nullable or column.primary_key)]
    copy = insert(labels).from_select(columns, select(*columns).where(labels.c.id == copied))
    reserved: int = connection.execute(copy.returning(labels.c.id)).scalar_one()
    connection.execute(delete(labels).where(labels.c.id == reserved))
    return reserved
