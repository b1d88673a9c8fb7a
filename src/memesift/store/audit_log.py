"""Who changed what, and when."""

import getpass
from contextvars import ContextVar
from datetime import UTC, datetime

from pydantic import JsonValue
from sqlalchemy import Connection, insert

from memesift.store.tables import audit_log

actor: ContextVar[str | None] = ContextVar("actor", default=None)
"""The gateway sets it for each request. A command acts as the login that runs it."""


def note(connection: Connection, action: str, **details: JsonValue) -> None:
    """In the transaction that makes the change. `details` hold no meme and no key."""
    who = actor.get() or getpass.getuser()
    connection.execute(
        insert(audit_log).values(action=action, actor=who, details=details, created_at=datetime.now(UTC))
    )
