"""The `judgements` table, with a row for each meme, policy and judge. No other module writes to it.

A judge's identity is its model and the policy's rule, so that a change of either inherits no answer.
"""

import hashlib
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import Any, Literal, NamedTuple, get_args

from sqlalchemy import ColumnElement, Connection, Row, delete, false, insert, or_, select, update

from memesift.schema.judgement import Answer, Judgement, Purpose
from memesift.schema.meme import Meme
from memesift.schema.policy import Policy
from memesift.store.database import execute_among
from memesift.store.meme_lookup import rows_about
from memesift.store.memes import MEME_COLUMNS
from memesift.store.tables import judgements, memes

JUDGEMENTS = select(judgements, *MEME_COLUMNS).join_from(judgements, memes)
ANSWERED = judgements.c.state == "answered"

Mark = Literal["is_sampled", "is_swayed"]
"""The columns that are set once for a meme and its copies, when the judge may settle it."""

_SHARED_WITH_COPIES = "state", "attempts", "due_at", "answered_at", *Answer.model_fields, *get_args(Mark)


class Case(NamedTuple):
    """A meme that a model is to judge under a policy."""

    model: str
    policy: Policy
    meme: Meme
    purpose: Purpose


def identity_of(model: str, policy: Policy) -> str:
    return hashlib.sha256(f"{model}\n{policy.rule}".encode()).hexdigest()


def by(model: str, policy: Policy) -> ColumnElement[bool]:
    """Returns the condition that a row is this model's, under the policy's present rule."""
    return (judgements.c.policy == policy.name) & (judgements.c.judge == identity_of(model, policy))


def under_any(model: str, policies: Iterable[Policy]) -> ColumnElement[bool]:
    return or_(false(), *(by(model, policy) for policy in policies))


def about(connection: Connection, model: str, policy: Policy, wanted: Sequence[Meme]) -> list[Judgement | None]:
    """Returns, for each meme, the model's answer about it or about a copy of it."""
    return [as_judgement(rows[0]) if rows else None for rows in answered_about(connection, model, policy, wanted)]


def answered_about(connection: Connection, model: str, policy: Policy, wanted: Sequence[Meme]) -> list[list[Row[Any]]]:
    """Returns, for each meme, the answered rows of it and its copies."""
    return rows_about(connection, JUDGEMENTS.where(by(model, policy), ANSWERED), judgements.c.lookup, wanted)


def as_judgement(row: Row[Any]) -> Judgement:
    return Judgement.model_validate(row, from_attributes=True)


def furthest_along(connection: Connection, case: Case) -> Row[Any] | None:
    """Of the rows of a meme and its copies, returns one that is answered, or else the one that is due last.

    A copy that could not be sent is left out, as this meme's own picture may be here.
    """
    counts = ANSWERED | judgements.c.asked_at.is_not(None) | (judgements.c.meme == case.meme.key)
    query = JUDGEMENTS.where(by(case.model, case.policy), counts)
    [rows] = rows_about(connection, query, judgements.c.lookup, [case.meme])
    never = datetime.max.replace(tzinfo=UTC)
    return max(rows, key=lambda row: (row.state == "answered", row.due_at or never), default=None)


def recent_purposes(connection: Connection, count: int) -> Sequence[Purpose]:
    asked = select(judgements.c.purpose).where(judgements.c.asked_at.is_not(None))
    return connection.scalars(asked.order_by(judgements.c.asked_at.desc()).limit(count)).all()


def claim(connection: Connection, case: Case, attempts: int, now: datetime, until: datetime) -> None:
    _replace(connection, case, state="claimed", attempts=attempts, asked_at=now, due_at=until)


def renew(connection: Connection, case: Case, until: datetime) -> None:
    connection.execute(update(judgements).where(_of(case), judgements.c.state == "claimed").values(due_at=until))


def share(connection: Connection, case: Case, row: Row[Any]) -> None:
    """Gives a meme the state and any answer that one of its copies has in `row`."""
    _replace(connection, case, is_copy=True, **{name: getattr(row, name) for name in _SHARED_WITH_COPIES})


def postpone(connection: Connection, case: Case, attempts: int, until: datetime) -> None:
    """Records that a meme cannot be sent now."""
    _replace(connection, case, state="failed", attempts=attempts, due_at=until)


def save_answer(connection: Connection, case: Case, answer: Answer, now: datetime) -> bool:
    """Returns False if the meme has been erased, or has been answered since it was claimed."""
    columns = answer.model_dump() | {"state": "answered", "answered_at": now, "due_at": None}
    return connection.execute(update(judgements).where(_of(case), ~ANSWERED).values(columns)).rowcount == 1


def save_failure(connection: Connection, case: Case, attempts: int, retry_at: datetime | None) -> None:
    columns = {"state": "failed", "attempts": attempts, "due_at": retry_at}
    connection.execute(update(judgements).where(_of(case), ~ANSWERED).values(columns))


def marked(connection: Connection, model: str, policy: Policy, meme: Meme, column: Mark) -> bool | None:
    [rows] = answered_about(connection, model, policy, [meme])
    return next((value for row in rows if (value := getattr(row, column)) is not None), None)


def mark(connection: Connection, model: str, policy: Policy, meme: Meme, column: Mark, value: bool) -> bool:
    """Marks a meme and its copies, unless another replica has just done so. Returns the value that stands."""
    if (earlier := marked(connection, model, policy, meme, column)) is not None:
        return earlier
    keys = (row.meme for row in answered_about(connection, model, policy, [meme])[0])
    execute_among(
        connection, update(judgements).where(by(model, policy)).values({column: value}), judgements.c.meme, keys
    )
    return value


def erase_reasons(connection: Connection, meme_keys: Iterable[str]) -> None:
    """Erases what the judge wrote about these memes, as it may describe their pictures."""
    execute_among(connection, update(judgements).where(ANSWERED).values(reason=""), judgements.c.meme, meme_keys)


def delete_about(connection: Connection, meme_keys: Iterable[str]) -> None:
    execute_among(connection, delete(judgements), judgements.c.meme, meme_keys)


def _of(case: Case) -> ColumnElement[bool]:
    return (judgements.c.meme == case.meme.key) & by(case.model, case.policy)


def _replace(connection: Connection, case: Case, **columns: object) -> None:
    model, policy, meme, purpose = case
    row = {"meme": meme.key, "policy": policy.name, "judge": identity_of(model, policy), "model": model}
    connection.execute(delete(judgements).where(_of(case)))
    connection.execute(
        insert(judgements), row | {"lookup": meme.lookup, "purpose": purpose, "is_copy": False} | columns
    )
