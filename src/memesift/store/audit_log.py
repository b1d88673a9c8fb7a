"""The `audit_log` table, which records who changed what, and when."""

import getpass
import os
from collections.abc import Iterator
from contextvars import ContextVar
from datetime import UTC, datetime

from pydantic import BaseModel, JsonValue
from sqlalchemy import Connection, Engine, func, insert, select

from memesift.store.database import between, writing
from memesift.store.tables import audit_log

actor: ContextVar[str | None] = ContextVar("actor", default=None)
"""The name under which changes are logged. The gateway sets it for each request, and a command uses the login."""


class Entry(BaseModel):
    id: int
    created_at: datetime
    actor: str
    action: str
    details: dict[str, JsonValue]


class AuditLog:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def add(self, action: str, **details: JsonValue) -> None:
        """Logs an action that changes no row, in a transaction of its own."""
        with writing(self._engine) as connection:
            note(connection, action, **details)

    def count(self, action: str) -> int:
        with self._engine.connect() as connection:
            return connection.execute(select(func.count()).where(audit_log.c.action == action)).scalar_one()

    def last_id(self) -> int | None:
        with self._engine.connect() as connection:
            last: int | None = connection.scalar(select(func.max(audit_log.c.id)))
        return last

    def entries(
        self, action: str | None = None, since: datetime | None = None, until: datetime | None = None
    ) -> Iterator[Entry]:
        """Yields the entries, oldest first."""
        query = select(audit_log).where(*between(audit_log.c.created_at, since, until)).order_by(audit_log.c.id)
        with self._engine.connect() as connection:
            for row in connection.execute(query.where(audit_log.c.action == action) if action else query):
                yield Entry.model_validate(row, from_attributes=True)


def note(connection: Connection, action: str, **details: JsonValue) -> None:
    """Logs an action in the transaction that makes the change. `details` must hold no meme and no key."""
    who = actor.get() or login()
    connection.execute(
        insert(audit_log).values(action=action, actor=who, details=details, created_at=datetime.now(UTC))
    )


def login() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container may run as a user that has no name
        return f"uid {os.getuid()}"
