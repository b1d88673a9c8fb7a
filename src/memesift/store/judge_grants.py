"""The `judge_grants` table, with a row for each answer with which an admin has let the judge settle reviews."""

from datetime import UTC, datetime
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, delete, insert, select, update

from memesift.schema.policy import Policy
from memesift.schema.trust import AnswerName
from memesift.store.audit_log import note
from memesift.store.judgements import identity_of
from memesift.store.tables import judge_grants


class Grant(NamedTuple):
    policy: str
    answer: AnswerName
    judge: str
    """The identity of the model and the rule that earned it."""
    model: str
    created_at: datetime
    settled: int
    stepped_back: str | None
    """Why the judge has stopped using it. Only an admin starts it again."""


def all_grants(connection: Connection) -> list[Grant]:
    query = select(*judge_grants.c[Grant._fields]).order_by(judge_grants.c.policy, judge_grants.c.answer.desc())
    return [Grant(*row) for row in connection.execute(query)]


def is_in_force(connection: Connection, grant: Grant) -> bool:
    """Returns False if the grant has been withdrawn or replaced since it was read, or the judge has stepped back."""
    return connection.scalar(select(judge_grants.c.policy).where(_in_force(grant))) is not None


def add(connection: Connection, model: str, policy: Policy, answer: AnswerName, figures: str) -> None:
    connection.execute(delete(judge_grants).where(_of(policy.name, answer)))
    row = Grant(policy.name, answer, identity_of(model, policy), model, datetime.now(UTC), 0, None)
    connection.execute(insert(judge_grants).values(row._asdict()))
    note(connection, "judge.started", policy=policy.name, answer=answer, model=model, figures=figures)


def withdraw(connection: Connection, policy: str, answer: AnswerName) -> None:
    if connection.execute(delete(judge_grants).where(_of(policy, answer))).rowcount:
        note(connection, "judge.stopped", policy=policy, answer=answer)


def step_back(connection: Connection, grant: Grant, cause: str) -> bool:
    """Returns False if another replica or an admin has ended the grant first."""
    if has_ended := connection.execute(
        update(judge_grants).where(_in_force(grant)).values(stepped_back=cause)
    ).rowcount:
        note(connection, "judge.stepped_back", policy=grant.policy, answer=grant.answer, cause=cause)
    return bool(has_ended)


def count_a_ruling(connection: Connection, grant: Grant, verdict: str, posts: int) -> None:
    connection.execute(update(judge_grants).where(_in_force(grant)).values(settled=judge_grants.c.settled + 1))
    said = {"policy": grant.policy, "answer": grant.answer, "model": grant.model}
    note(connection, "judge.settled", verdict=verdict, posts=posts, **said)


def _of(policy: str, answer: AnswerName) -> ColumnElement[bool]:
    return (judge_grants.c.policy == policy) & (judge_grants.c.answer == answer)


def _in_force(grant: Grant) -> ColumnElement[bool]:
    is_the_same = _of(grant.policy, grant.answer) & (judge_grants.c.created_at == grant.created_at)
    return is_the_same & judge_grants.c.stepped_back.is_(None)
