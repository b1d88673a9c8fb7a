"""Orders held and reported posts by what the judge said of them.

Each group of tasks has a share of the questions, so none is buried. A task's priority is not changed, so the judge
has no say in which task a full queue drops.
"""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, Engine, Select, case, exists, select

from memesift.matching.near_duplicates import group_by
from memesift.schema.policy import Policy
from memesift.schema.review import TaskKind
from memesift.stats.review_sampling import order_of_groups
from memesift.store import judgements, review_tasks, tables
from memesift.store.database import writing
from memesift.store.review_tasks import OPEN
from memesift.store.tables import reviews

_KINDS: tuple[TaskKind, ...] = "flagged", "report"
_RECENT = 20  # the latest tasks of a kind that were handed out, over which each group gets its share
_AT_ONCE = 500
_BY_PRIORITY = reviews.c.priority.desc(), reviews.c.created_at.desc()
_GROUP = case(
    (tables.judgements.c.is_sampled & (reviews.c.kind == "flagged"), "sampled"),
    (tables.judgements.c.probability >= 0.5, "violates"),
    else_="allowed",
)


def in_turns(connection: Connection, tasks: Select[Any], kind: str) -> list[Select[Any]]:
    """Divides a query for waiting tasks of one kind into ordered queries, which are to be tried one after another."""
    of_the_kind, is_judged = reviews.c.kind == kind, reviews.c.judged.is_not(None)
    if kind not in _KINDS or not connection.scalar(select(exists().where(OPEN, of_the_kind, is_judged))):
        return [tasks.order_by(*_BY_PRIORITY)]
    recent = select(reviews.c.judged).where(of_the_kind, reviews.c.asked_of.is_not(None))
    groups = order_of_groups(connection.scalars(recent.order_by(reviews.c.asked_at.desc()).limit(_RECENT)).all())
    # Ids are random, so the answered part of the sample is a random sample too.
    orders = {group: [reviews.c.id] if group == "sampled" else _BY_PRIORITY for group in groups}
    return [tasks.where(reviews.c.judged == group).order_by(*order) for group, order in orders.items()]


def group_tasks(engine: Engine, model: str, policies: Sequence[Policy]) -> None:
    """Puts some open tasks in the group of their meme's judgement. It takes the write lock only if there are any."""
    answered = reviews.join(tables.judgements, tables.judgements.c.meme == reviews.c.meme)
    misplaced = select(reviews.c.id, _GROUP.label("group")).select_from(answered).limit(_AT_ONCE)
    misplaced = misplaced.where(OPEN, reviews.c.kind.in_(_KINDS), judgements.ANSWERED)
    misplaced = misplaced.where(
        reviews.c.policy == tables.judgements.c.policy, reviews.c.judged.is_distinct_from(_GROUP)
    )
    with engine.connect() as connection:
        tasks = connection.execute(misplaced.where(judgements.under_any(model, policies))).all()
    if tasks:
        with writing(engine) as connection:
            for group, its in group_by(lambda task: task.group, tasks).items():
                review_tasks.change(connection, [task.id for task in its], judged=group)
