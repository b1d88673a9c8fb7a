"""The queue's rows, inside another module's transaction."""

import uuid
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from functools import cache
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Row, Select, insert, select, update

from memesift.matching.label_rules import same_meme
from memesift.review.post_status import UNKNOWN
from memesift.schema.meme import Meme
from memesift.schema.review import KINDS, Kind, Report, Reports
from memesift.store.meme_lookup import rows_about
from memesift.store.memes import MEME_COLUMNS, Memes, keep
from memesift.store.tables import memes, reviews, verdicts

COMPLAINTS: tuple[Kind, ...] = ("report", "appeal")
OWED: tuple[Kind, ...] = ("flagged", "report", "appeal", "file")
"""The questions whose answer somebody waits for."""
OPEN = reviews.c.label.is_(None)
UNANSWERED = (reviews.c.label + 0).is_(None)
"""The same, where the query has a narrower index than that of the open reviews. The sum keeps SQLite off that one."""
REVIEWS = select(reviews, verdicts.c.ref, *MEME_COLUMNS).select_from(
    reviews.join(memes).outerjoin(verdicts, reviews.c.verdict == verdicts.c.id)
)


_REPORTS_SHOWN = 20


class Subject(NamedTuple):
    """What a label or a question is about."""

    meme: Meme
    verdict: str | None
    ref: str | None
    kind: Kind | None = None
    """The kind of the question, if it is one."""
    seen_until: datetime | None = None
    """The reviewer has not seen the reports and appeals that came later. None means that they have seen all."""

    def is_post_of(self, row: Row[Any]) -> bool:
        return bool((self.verdict and row.verdict == self.verdict) or (self.ref and row.ref == self.ref))

    def has_seen(self, row: Row[Any]) -> bool:
        """A reviewer who is asked another kind of question is not shown the appeals."""
        if row.kind == "appeal" and self.kind not in (None, "appeal"):
            return False
        return not self.came_before(row)

    def came_before(self, row: Row[Any]) -> bool:
        """Whether the row is a report or an appeal that arrived after the reviewer looked."""
        return row.kind in COMPLAINTS and self.seen_until is not None and row.created_at > self.seen_until


class Held(NamedTuple):
    """A post that waits for a person."""

    verdict: str
    meme: Meme
    score: float


def waits(now: datetime) -> ColumnElement[bool]:
    return OPEN & ~reviews.c.withheld & (reviews.c.expires_at.is_(None) | (reviews.c.expires_at > now))


def enqueue(connection: Connection, kind: Kind, meme: Meme, verdict: str | None, **columns: object) -> str:
    """The question takes the language of its verdict, unless `columns` has one."""
    review = uuid.uuid4().hex
    about: dict[str, object] = {"meme": meme.key, "lookup": meme.lookup, "verdict": verdict, "copies": 1}
    about["language"] = select(verdicts.c.language).where(verdicts.c.id == verdict).scalar_subquery()
    connection.execute(insert(reviews).values(id=review, kind=kind, created_at=datetime.now(UTC), **(about | columns)))
    return review


def owe_events_for(connection: Connection, label_id: int) -> None:
    """Makes each post get an event whose report or appeal this label answers, even if its decision is the same."""
    posts = select(reviews.c.verdict).where(reviews.c.label == label_id, reviews.c.kind.in_(COMPLAINTS))
    connection.execute(update(verdicts).where(verdicts.c.id.in_(posts)).values(announced=UNKNOWN))


def open_about(connection: Connection, wanted: Sequence[Meme], kinds: Sequence[Kind] = KINDS) -> list[list[Row[Any]]]:
    """For each meme, the unanswered questions on it or a copy of it."""
    return rows_about(connection, _unanswered(*kinds), reviews.c.lookup, wanted)


def reports_shown(waiting: Iterable[Row[Any]], subject: Subject, now: datetime) -> Reports:
    """Divides a meme's open reports into those on the subject's post and those on others. An appeal comes first."""
    own, others = list[Row[Any]](), list[Row[Any]]()
    for row in sorted(waiting, key=lambda row: (row.kind, row.created_at)):
        if row.kind in COMPLAINTS and subject.has_seen(row):
            (own if subject.is_post_of(row) else others).append(row)
    reports, other_reports = ([as_report(row) for row in rows[:_REPORTS_SHOWN]] for rows in (own, others))
    return Reports(reports=reports, other_reports=other_reports, as_of=now)


def as_report(row: Row[Any]) -> Report:
    return Report(
        review=row.id, kind=row.kind, id=row.verdict, ref=row.ref, context=row.context, created_at=row.created_at
    )


@cache
def _unanswered(*kinds: Kind) -> Select[Any]:
    return REVIEWS.where(UNANSWERED, reviews.c.kind.in_(kinds))


def ask_about_the_held(connection: Connection, store: Memes, held: Sequence[Held], until: datetime) -> set[str]:
    """Sees that a question covers each post. Returns the verdicts of those with no picture here, not even a copy's."""
    questions = open_about(connection, [post.meme for post in held], ["flagged"])
    now, unasked, lost = datetime.now(UTC), defaultdict(list), set[str]()
    for post, its in zip(held, questions, strict=True):
        if not any(question.expires_at > now for question in its):
            unasked[post.meme.lookup].append(post)
    for lookup, posts in unasked.items():
        kept = connection.execute(select(memes).where(memes.c.lookup == lookup, memes.c.kept_for.is_not(None)))
        copies = [*{post.meme.key: post.meme for post in posts}.values(), *map(store.from_row, kept)]
        while posts:
            first = posts[0]
            shown = next((meme for meme in copies if same_meme(meme, first.meme) and store.is_whole(meme)), None)
            alike = {post.verdict: post.score for post in posts if same_meme(post.meme, shown or first.meme)}
            if shown:
                keep(connection, shown, "flagged")
                weight = {"priority": sum(alike.values()), "copies": len(alike)}
                enqueue(connection, "flagged", shown, first.verdict, expires_at=until, **weight)
            else:
                lost.update(alike)
            posts = [post for post in posts if post.verdict not in alike]
    return lost
