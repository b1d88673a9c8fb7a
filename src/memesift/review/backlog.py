"""Counts the waiting review tasks. Tasks about one meme and its copies count once under each policy, but each
appealed post counts.

Most tasks are the only one about their meme, and the database counts those. Only the others are compared in Python.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from datetime import UTC, datetime
from typing import Any, Literal, NamedTuple

from sqlalchemy import Connection, Row, func, select, union

from memesift.matching.label_rules import first_copies
from memesift.review.overrides import appealed_labels, labels_by_key
from memesift.review.precedence import label_for_post, may_hear_the_appeal
from memesift.review.quality.tasks import open_to
from memesift.schema.policy import in_order
from memesift.schema.review import TASK_KINDS, Backlog, QueueCounts, TaskKind
from memesift.store.review_tasks import COMPLAINTS, TASKS, in_queue
from memesift.store.tables import labels, reviews, skips

Obstacle = Literal["with_others", "skipped", "for_another_moderator"]


class TaskCount(NamedTuple):
    policy: str
    kind: TaskKind
    language: str | None
    size: int
    oldest: datetime
    obstacle: Obstacle | None = None
    """The reason why this reviewer cannot be asked them now."""


def count_waiting(connection: Connection, who: str) -> list[TaskCount]:
    now = datetime.now(UTC)
    skipped = select(skips.c.meme).where(skips.c.who == who, skips.c.until > now)
    lookups = select(reviews.c.lookup).where(in_queue(now))
    is_labelled = select(labels.c.id).where(labels.c.lookup == reviews.c.lookup).exists()
    needs_comparing = union(
        lookups.group_by(reviews.c.lookup, reviews.c.policy).having(func.count() > 1),
        lookups.where(
            is_labelled | (reviews.c.kind == "appeal") | (reviews.c.held_until > now) | reviews.c.meme.in_(skipped)
        ),
    )
    is_compared = reviews.c.lookup.in_(needs_comparing)
    alone: Any = select(*reviews.c["policy", "kind", "language"], func.count(), func.min(reviews.c.created_at))
    alone = alone.where(in_queue(now), ~is_compared).group_by(*reviews.c["policy", "kind", "language"])
    found = [TaskCount(*row) for row in connection.execute(alone)]
    rows = connection.execute(TASKS.where(in_queue(now), is_compared)).all()
    skipped_keys = set(connection.scalars(skipped))
    found += _count_checks(connection, who, skipped_keys, now)
    return [*found, *_count_copies_once(connection, rows, who, skipped_keys, now)]


def _count_checks(connection: Connection, who: str, skipped: set[str], now: datetime) -> Iterator[TaskCount]:
    """Yields, as audits, the tasks that check a label. Those that this reviewer can never be asked are not counted."""
    columns = reviews.c["policy", "meme", "language", "created_at", "asked_of", "held_until"]
    for task in connection.execute(select(*columns).where(open_to(who, now))):
        is_taken = task.held_until and task.held_until > now and task.asked_of != who
        obstacle: Obstacle | None = "with_others" if is_taken else "skipped" if task.meme in skipped else None
        yield TaskCount(task.policy, "audit", task.language, 1, task.created_at, obstacle)


def _count_copies_once(
    connection: Connection, rows: Sequence[Row[Any]], who: str, skipped: set[str], now: datetime
) -> Iterator[TaskCount]:
    """Yields one question for each appealed post, and one for a policy's other tasks about a meme's copies."""
    distinct = labels_by_key(connection, rows)
    given = {key: labels for key, (_, labels) in distinct.items()}
    first_copy = dict(zip(distinct, first_copies([meme for meme, _ in distinct.values()]), strict=True))
    obstacles: dict[int, Obstacle] = {first_copy[key]: "skipped" for key in skipped & distinct.keys()}
    questions = defaultdict(list)
    for row in rows:
        if row.held_until and row.held_until > now and row.asked_of != who:
            obstacles[first_copy[row.meme]] = "with_others"
        if row.kind in (*COMPLAINTS, "raid") or not label_for_post(given[row.meme][row.policy], row.verdict, row.ref):
            appealed = (row.ref or row.verdict) if row.kind == "appeal" else None
            questions[row.policy, first_copy[row.meme], appealed].append(row)
    for (policy, copy, appealed), its in questions.items():
        row = min(its, key=lambda row: TASK_KINDS.index(row.kind))
        contested = (
            appealed_labels(connection, distinct[row.meme][0], policy, given[row.meme][policy]) if appealed else []
        )
        is_excluded = not may_hear_the_appeal(who, contested, row.verdict, row.ref)
        obstacle: Obstacle | None = "for_another_moderator" if is_excluded else obstacles.get(copy)
        yield TaskCount(policy, row.kind, row.language, 1, min(each.created_at for each in its), obstacle)


def totals(found: Sequence[TaskCount], policies: Collection[str], language: str | None = None) -> QueueCounts:
    now, by_policy = datetime.now(UTC), Counter[str]()
    waiting, languages, shares = {kind: Backlog() for kind in TASK_KINDS}, Counter[str](), Counter[str]()
    for each in found:
        by_policy[each.policy] += each.size
        if each.policy not in policies:
            continue
        backlog = waiting[each.kind]
        backlog.size += each.size
        backlog.oldest_seconds = max(backlog.oldest_seconds, (now - each.oldest).total_seconds())
        if each.language:
            languages[each.language] += each.size
        is_other_language = language and each.language != language
        shares["in_other_languages" if is_other_language else each.obstacle or "for_you"] += each.size
    return QueueCounts(
        policies={name: by_policy[name] for name in in_order(by_policy)},
        waiting=waiting,
        languages=dict(sorted(languages.items())),
        total=shares.total(),
        **shares,
    )
