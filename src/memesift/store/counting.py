"""Says what each stored post, removal, review task and report adds to the daily counts.

Whatever adds or changes such a row updates the counts in the same transaction. Deleting it leaves them as they are.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import ColumnElement, Connection, Date, Row, exists, func, select

from memesift.matching.near_duplicates import group_by
from memesift.stats.durations import bin_of
from memesift.store import daily_counts
from memesift.store.daily_counts import Counts, Origin
from memesift.store.database import among
from memesift.store.policy_verdicts import given_decisions
from memesift.store.tables import labels, policies, removals, retractions, reviews, verdicts

_THOUSANDTHS = 1000  # an audit's weight is stored as a whole number, so that sums are exact in any order

_REMOVALS = select(removals, *verdicts.c["created_at", "language", "country"]).join_from(removals, verdicts)
_other = labels.alias()
_is_final = _other.c.source.in_(["appeal", "admin"])
_AS_CORRECTED = (
    select(_other.c.violates)
    .where(_other.c.meme == labels.c.meme, _other.c.policy == labels.c.policy)
    .where(~exists().where(retractions.c.label == _other.c.id))
    .where(
        (_other.c.verdict == reviews.c.verdict)
        | ((_other.c.scope == "meme") & (_is_final | (labels.c.scope == "meme")))
    )
    .order_by(_is_final.desc(), _other.c.id.desc())
    .limit(1)
    .scalar_subquery()
)
"""What the label in force on a task's post says, among those on the same meme as the task's answer."""
_TASKS = select(
    *reviews.c["kind", "policy", "verdict", "copies", "chance", "created_at"],
    *verdicts.c["language", "country", "policies"],
    func.coalesce(_AS_CORRECTED, labels.c.violates).label("violates"),
    labels.c.created_at.label("decided_at"),
).select_from(reviews.join(verdicts).outerjoin(labels, reviews.c.label == labels.c.id))
_IS_REMOVED = exists().where(removals.c.verdict == reviews.c.verdict).label("is_removed")
_APPEALS = _TASKS.add_columns(_IS_REMOVED).where(reviews.c.kind == "appeal")
_OTHER_TASKS = _TASKS.where(
    (reviews.c.kind == "report") | (reviews.c.kind.in_(["flagged", "audit"]) & labels.c.id.is_not(None))
)
_APPEALED_POSTS = select(reviews.c.verdict).where(reviews.c.kind == "appeal")
_ANSWERED = select(reviews.c.id, reviews.c.kind).join_from(labels, reviews, reviews.c.label == labels.c.id)


def of_new_posts(rows: Iterable[Mapping[str, Any]]) -> Counts:
    """Counts the rows that are about to be added to `verdicts`."""
    counts = Counts()
    for row in rows:
        counts.add_overall(origin := Origin(row["created_at"].date(), row["language"], row["country"]), "posts")
        for policy in row["policies"]:
            counts.add_under(policy, origin, "posts")
    return counts


def count_needless_report(connection: Connection, verdict_id: str, policy: str, is_upheld: bool) -> None:
    """Counts a report that an existing label answers at once. Nothing else about it is stored."""
    post = connection.execute(select(*verdicts.c["language", "country"]).where(verdicts.c.id == verdict_id)).one()
    counts, origin = Counts(), Origin(datetime.now(UTC).date(), post.language, post.country)
    for figure, amount in {"reports": 1, "reports_upheld": int(is_upheld)}.items():
        counts.add_overall(origin, figure, amount)
        counts.add_under(policy, origin, figure, amount)
    daily_counts.add(connection, counts)


@contextmanager
def changing_removals(connection: Connection, verdict_ids: Sequence[str]) -> Iterator[None]:
    """Updates the counts with whatever the block does to the removals of these posts."""
    before = _of_removals(among(connection, _REMOVALS, removals.c.verdict, verdict_ids))
    with changing_tasks(connection, [], appealed=verdict_ids):
        yield
    daily_counts.add(connection, _of_removals(among(connection, _REMOVALS, removals.c.verdict, verdict_ids)), before)


@contextmanager
def changing_labels(connection: Connection, meme_keys: Iterable[str]) -> Iterator[None]:
    """Updates the counts with the labels that the block adds to these memes or undoes, which may correct an answer."""
    tasks = among(connection, _ANSWERED, labels.c.meme, meme_keys)
    with changing_tasks(connection, [task.id for task in tasks if task.kind in ("audit", "report", "appeal")]):
        yield


@contextmanager
def changing_tasks(connection: Connection, ids: Sequence[str], appealed: Iterable[str] = ()) -> Iterator[None]:
    """Updates the counts with whatever the block does to these tasks, and to the appeals on the `appealed` posts."""
    posts = {*appealed, *(row.verdict for row in among(connection, _APPEALED_POSTS, reviews.c.id, ids))}

    def count() -> Counts:
        counts = _of_tasks(among(connection, _OTHER_TASKS, reviews.c.id, ids))
        counts.update(_of_appeals(among(connection, _APPEALS, reviews.c.verdict, posts)))
        return counts

    before = count()
    yield
    daily_counts.add(connection, count(), before)


def of_stored_rows(connection: Connection, span: tuple[datetime, datetime] | None = None) -> Counts:
    """Counts all that is stored, or only what is dated from the start of `span` up to and including its end."""
    posted, asked = ([table.c.created_at.between(*span)] if span else [] for table in (verdicts, reviews))
    counts = _of_posts(connection, posted)
    counts.update(_of_removals(connection.execute(_REMOVALS.where(*posted))))
    counts.update(_of_tasks(connection.execute(_OTHER_TASKS.where(*asked))))
    appealed = _APPEALED_POSTS.where(*asked).correlate(None)
    counts.update(_of_appeals(connection.execute(_APPEALS.where(reviews.c.verdict.in_(appealed))), span))
    return counts


def _of_posts(connection: Connection, which: Sequence[ColumnElement[bool]]) -> Counts:
    counts, names = Counts(), connection.scalars(select(policies.c.name)).all()
    group = func.date(verdicts.c.created_at, type_=Date), verdicts.c.language, verdicts.c.country
    scored = (func.count(verdicts.c.policies[name].as_string()) for name in names)
    query: Any = select(*group, func.count(), *scored).where(*which).group_by(*group)
    for day, language, country, posts, *by_policy in connection.execute(query):
        counts.add_overall(origin := Origin(day, language, country), "posts", posts)
        for policy, amount in zip(names, by_policy, strict=True):
            counts.add_under(policy, origin, "posts", amount)
    return counts


def _of_removals(rows: Iterable[Row[Any]]) -> Counts:
    counts = Counts()
    for row in rows:
        counts.add_overall(origin := _origin(row), f"removed.{row.decided_by}")
        for policy, decided_by in row.policies.items():
            counts.add_under(policy, origin, f"removed.{decided_by}")
    return counts


def _of_tasks(rows: Iterable[Row[Any]]) -> Counts:
    counts, alike = Counts(), defaultdict[tuple[str, Origin], Counter[str]](Counter)
    for row in rows:
        alike[row.policy, _origin(row)].update(_audit_figures(row) if row.kind == "audit" else _task_figures(row))
    for (policy, origin), figures in alike.items():
        for figure, amount in figures.items():
            counts.add_overall(origin, figure, amount)
            counts.add_under(policy, origin, figure, amount)
    return counts


def _task_figures(task: Row[Any]) -> dict[str, int]:
    """The `copies` of a report's task are the times that the same report was sent while it waited."""
    reports = {"reports": task.copies, "reports_upheld": task.copies * bool(task.violates)}
    figures = reports if task.kind == "report" else {}
    return figures | ({_time_figure(task.kind, task.created_at, task.decided_at): 1} if task.decided_at else {})


def _audit_figures(task: Row[Any]) -> dict[str, int]:
    weight, is_flagged = round(_THOUSANDTHS / task.chance), given_decisions(task.policies).get(task.policy) != "allow"
    return {
        "audit.labels": 1,
        "audit.violations": int(task.violates),
        "audit.flagged_weight": weight * is_flagged,
        "audit.violating_weight": weight * task.violates,
        "audit.caught_weight": weight * is_flagged * task.violates,
    }


def _of_appeals(rows: Iterable[Row[Any]], span: tuple[datetime, datetime] | None = None) -> Counts:
    """A post's appeal may be several tasks, under one policy or more. It counts once, on the day of the first."""
    counts = Counts()
    for tasks in group_by(lambda row: row.verdict, rows).values():
        first = min(tasks, key=lambda task: task.created_at)
        if span and not span[0] <= first.created_at <= span[1]:
            continue
        for figure in _appeal_figures(tasks, first.is_removed):
            counts.add_overall(_origin(first), figure)
        for policy, its in group_by(lambda task: task.policy, tasks).items():
            for figure in _appeal_figures(its, is_removed=False):  # another policy may be what still removes it
                counts.add_under(policy, _origin(first), figure)
    return counts


def _appeal_figures(tasks: Sequence[Row[Any]], is_removed: bool) -> Iterator[str]:
    yield "appeals"
    if all(task.decided_at for task in tasks):
        yield _time_figure("appeal", min(task.created_at for task in tasks), max(task.decided_at for task in tasks))
        if not (is_removed or any(task.violates for task in tasks)):
            yield "appeals_upheld"


def _time_figure(kind: str, began: datetime, decided_at: datetime) -> str:
    return f"time.{kind}.{bin_of((decided_at - began).total_seconds())}"


def _origin(row: Row[Any]) -> Origin:
    return Origin(row.created_at.date(), row.language, row.country)
