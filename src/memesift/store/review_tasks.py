"""The `reviews` table, which holds the review tasks, and the `skips` table. No other module writes to them."""

import uuid
from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from datetime import UTC, datetime, timedelta
from functools import cache
from typing import Any, NamedTuple

from sqlalchemy import (
    Column,
    ColumnElement,
    Connection,
    FromClause,
    Row,
    Select,
    bindparam,
    delete,
    func,
    insert,
    select,
    tuple_,
    update,
)

from memesift.matching.near_duplicates import group_by
from memesift.schema.meme import Meme
from memesift.schema.review import CHECKING_KINDS, TASK_KINDS, CheckingKind, TaskKind
from memesift.store.concurrent_writes import require_exclusive, try_lock
from memesift.store.counting import changing_tasks
from memesift.store.database import among, execute_among
from memesift.store.meme_lookup import rows_about
from memesift.store.memes import MEME_COLUMNS
from memesift.store.tables import labels, memes, reviews, skips, verdicts

ASSIGNED_FOR = timedelta(minutes=10)
COMPLAINTS: tuple[TaskKind, ...] = ("report", "appeal")
AWAITED: tuple[TaskKind, ...] = ("flagged", "report", "appeal", "raid", "file")
"""The kinds of task whose answer a user or an operator waits for."""
OPEN = reviews.c.label.is_(None)
UNANSWERED = (reviews.c.label + 0).is_(None)
"""The same as `OPEN`, for a query that has a better index. The addition stops SQLite using the index of open tasks."""
TASKS = select(reviews, verdicts.c.ref, *MEME_COLUMNS).select_from(
    reviews.join(memes).outerjoin(verdicts, reviews.c.verdict == verdicts.c.id)
)

_raid = reviews.alias()
_STATES = select(*reviews.c["id", "label", "withheld", "held_until"])
_CLOSED_BY_A_REMOVAL = _STATES.join_from(reviews, labels, reviews.c.label == labels.c.id).where(
    reviews.c.kind == "report", labels.c.policy != reviews.c.policy, labels.c.action == "remove"
)
_OF_RAIDS = TASKS.where(reviews.c.kind == "raid").order_by(reviews.c.created_at)
_NEW_PRIORITY = bindparam("score", type_=reviews.c.priority.type) * reviews.c.copies
_RESCORE = update(reviews).where(reviews.c.id == bindparam("task")).values(priority=_NEW_PRIORITY)
_GROW = update(reviews).where(reviews.c.id == bindparam("task"), UNANSWERED)
_GROW = _GROW.values(copies=reviews.c.copies + bindparam("more"), priority=reviews.c.priority + bindparam("higher"))
_ADD = insert(reviews).values(
    {
        column.name: select(column).where(verdicts.c.id == bindparam("post")).scalar_subquery()
        for column in verdicts.c["language", "cluster"]
    }
)


class Growth(NamedTuple):
    """What further posts add to an open task."""

    lookup: str
    copies: int = 0
    priority: float = 0
    expires_at: datetime | None = None
    """The task's new expiry time, or None to leave it."""


def is_waiting(tasks: FromClause, now: datetime) -> ColumnElement[bool]:
    """Returns the condition that a task is unanswered, not withheld and not expired."""
    return tasks.c.label.is_(None) & ~tasks.c.withheld & (tasks.c.expires_at.is_(None) | (tasks.c.expires_at > now))


def in_queue(now: datetime) -> ColumnElement[bool]:
    """Returns the condition that a task waits, and is not one of those that check a label.

    The task of a raid stands in for the `flagged` tasks of its posts under the same policy, until it is answered.
    """
    raids = select(func.coalesce(_raid.c.cluster, 0), _raid.c.policy)
    raids = raids.where(is_waiting(_raid, now), _raid.c.kind == "raid")
    stands_alone = tuple_(func.coalesce(reviews.c.cluster, -1), reviews.c.policy).not_in(raids)
    is_ordinary = reviews.c.kind.not_in(CHECKING_KINDS)
    return is_waiting(reviews, now) & is_ordinary & ((reviews.c.kind != "flagged") | stands_alone)


def assigned(now: datetime) -> Select[Any]:
    """Returns the query for the tasks that reviewers hold now."""
    return TASKS.where(reviews.c.asked_at >= now - ASSIGNED_FOR, reviews.c.held_until > now, UNANSWERED)


def open_about(
    connection: Connection, wanted: Sequence[Meme], kinds: Sequence[TaskKind | CheckingKind] = TASK_KINDS
) -> list[list[Row[Any]]]:
    """Returns, for each meme, the unanswered tasks of every policy about it or a copy of it."""
    return rows_about(connection, _unanswered(*kinds), reviews.c.lookup, wanted)


def open_on(connection: Connection, kind: TaskKind, verdict_ids: Iterable[str]) -> list[Row[Any]]:
    """Returns the unanswered tasks of one kind that name these posts."""
    return among(connection, _unanswered(kind), reviews.c.verdict, verdict_ids)


def reports_closed_by_a_removal(connection: Connection, verdict_ids: Iterable[str]) -> list[Row[Any]]:
    """Returns the reports on these posts that a removing label of another policy has answered."""
    return among(connection, _CLOSED_BY_A_REMOVAL, reviews.c.verdict, verdict_ids)


def of_raids(connection: Connection, cluster_ids: Iterable[int]) -> dict[int, list[Row[Any]]]:
    """Returns the tasks of each of these clusters, answered or not. A raid has at most one under each policy."""
    return group_by(lambda task: task.cluster, among(connection, _OF_RAIDS, reviews.c.cluster, cluster_ids))


def find_by(
    connection: Connection, column: Column[Any], values: Iterable[str | int], *conditions: ColumnElement[bool]
) -> list[Row[Any]]:
    """Returns the id and the state columns of each task that has one of the values in `column`."""
    return among(connection, _STATES.where(*conditions), column, values)


def add(
    connection: Connection,
    policy: str,
    kind: TaskKind | CheckingKind,
    meme: Meme,
    verdict: str | None,
    **columns: object,
) -> str:
    """Adds a task and returns its id. It takes its verdict's cluster and language, unless `columns` has one."""
    task = str(columns.get("id") or uuid.uuid4().hex)
    about: dict[str, object] = {
        "policy": policy,
        "meme": meme.key,
        "lookup": meme.lookup,
        "verdict": verdict,
        "copies": 1,
    }
    appealed = [verdict] if verdict and kind == "appeal" else []
    with changing_tasks(connection, [task], appealed) if kind in COMPLAINTS else nullcontext():
        row = about | columns | {"id": task, "kind": kind, "created_at": datetime.now(UTC)}
        given = {name: row.pop(name) for name in ("language", "cluster") if name in row}
        connection.execute(_ADD.values(given) if given else _ADD, row | {"post": verdict})
    return task


def change(connection: Connection, ids: Sequence[str], **columns: object) -> None:
    with changing_tasks(connection, ids) if "label" in columns else nullcontext():
        execute_among(connection, update(reviews).values(columns), reviews.c.id, ids)


def lock_name(lookup: str) -> str:
    """Returns the name to lock before dropping or assigning a task with this lookup, beside other transactions."""
    return f"tasks {lookup}"


def grow(connection: Connection, by_task: Mapping[str, Growth]) -> None:
    """Adds copies to open tasks. Do it last, as every batch with a post of the same meme then waits for the commit."""
    if not try_lock(connection, (lock_name(each.lookup) for each in by_task.values()), shared=True):
        require_exclusive(connection)
    for task, growth in sorted(by_task.items()):
        values = {"task": task, "more": growth.copies, "higher": growth.priority}
        expiry = {"expires_at": growth.expires_at} if growth.expires_at else {}
        if not connection.execute(_GROW, values | expiry).rowcount:  # it was dropped since it was read
            require_exclusive(connection)


def repeat(connection: Connection, task: str) -> None:
    """Records that the request of a waiting task has been sent again."""
    with changing_tasks(connection, [task]):
        change(connection, [task], copies=reviews.c.copies + 1)


def renew(connection: Connection, ids: Iterable[str], until: datetime) -> None:
    """Sets a new expiry time on those of the tasks that have one."""
    expiring = update(reviews).where(reviews.c.expires_at.is_not(None))
    execute_among(connection, expiring.values(expires_at=until), reviews.c.id, ids)


def rescore(connection: Connection, scores: Iterable[tuple[str, float]]) -> None:
    """Takes pairs of a task's id and a score, and sets each task's priority to its score times its copies."""
    connection.execute(_RESCORE, [{"task": task, "score": score} for task, score in scores])


def delete_by(connection: Connection, column: Column[Any], values: Iterable[str | int]) -> None:
    execute_among(connection, delete(reviews), column, values)


def add_skip(connection: Connection, who: str, meme_key: str, until: datetime) -> None:
    """Records that a reviewer has skipped a meme, and deletes all skips that have ended."""
    same = (skips.c.who == who) & (skips.c.meme == meme_key)
    connection.execute(delete(skips).where(same | (skips.c.until < datetime.now(UTC))))
    connection.execute(insert(skips).values(who=who, meme=meme_key, until=until))


def delete_skips(connection: Connection, meme_keys: Iterable[str], who: str | None = None) -> None:
    """Deletes one reviewer's skips of these memes, or everyone's."""
    execute_among(
        connection, delete(skips).where(skips.c.who == who) if who else delete(skips), skips.c.meme, meme_keys
    )


@cache
def _unanswered(*kinds: TaskKind | CheckingKind) -> Select[Any]:
    return TASKS.where(UNANSWERED, reviews.c.kind.in_(kinds))
