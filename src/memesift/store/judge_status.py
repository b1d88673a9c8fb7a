"""The one row of `judge_status`, through which replicas share the judge's daily budget and their backoff."""

from datetime import UTC, datetime
from typing import NamedTuple

from sqlalchemy import Connection, insert, select, update

from memesift.store.tables import judge_status


class JudgeStatus(NamedTuple):
    counted_at: datetime | None = None
    spent: int = 0
    """The requests on the day of `counted_at`, in UTC. Erasing a meme gives none back."""
    failures: int = 0
    """The requests that have failed since the last answer."""
    problem: str | None = None
    """The message of the last of those failures."""
    paused_until: datetime | None = None

    def is_paused(self, now: datetime) -> bool:
        return self.paused_until is not None and self.paused_until > now


def read(connection: Connection, now: datetime) -> JudgeStatus:
    """Returns the status, whose count starts from zero on a new day."""
    row = connection.execute(select(*judge_status.c[JudgeStatus._fields])).first()
    status = JudgeStatus(*row) if row else JudgeStatus()
    if status.counted_at and status.counted_at.astimezone(UTC).date() >= now.astimezone(UTC).date():
        return status
    return status._replace(counted_at=now, spent=0)


def save(connection: Connection, status: JudgeStatus) -> None:
    if not connection.execute(update(judge_status).values(status._asdict())).rowcount:
        connection.execute(insert(judge_status).values(id=1, **status._asdict()))
