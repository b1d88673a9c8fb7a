"""Reads raids: the open ones, and one raid's members, senders and timeline."""

from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, exists, func, select

from memesift.matching.outliers import Closeness, closeness_to_typical
from memesift.review.overrides import with_statuses
from memesift.review.status import Status
from memesift.schema.errors import NotFoundError
from memesift.schema.raid import MOST_MEMBERS, Interval, Member, Raid, RaidSummary, SenderCount
from memesift.schema.words import words_of
from memesift.store import review_tasks
from memesift.store.clusters import IS_RAID
from memesift.store.labels import NOT_UNDONE
from memesift.store.memes import Memes, meme_of
from memesift.store.quarantines import quarantined
from memesift.store.tables import clusters, labels, retractions, reviews, verdicts
from memesift.store.verdicts import posts_by_id
from memesift_client.replies import HATE

_TOP_SENDERS, _INTERVALS = 20, 60
_POSTS = select(*verdicts.c["id", "meme", "sender", "created_at"]).order_by(verdicts.c.created_at)
_TOTALS = select(
    func.count().label("posts"),
    func.count(func.coalesce(verdicts.c.sender, "").distinct()).label("senders"),
    func.min(verdicts.c.created_at).label("first_post_at"),
    func.max(verdicts.c.created_at).label("last_post_at"),
)


class RaidMeme(NamedTuple):
    first_post: Row[Any]
    """A row of `store.verdicts.POSTS`."""
    status: Status
    closeness: Closeness
    posts: int


def open_raid_ids(connection: Connection) -> list[int]:
    """Returns the raids whose task waits, the largest first."""
    waiting = select(reviews.c.cluster).where(review_tasks.in_queue(datetime.now(UTC)), reviews.c.kind == "raid")
    return list(connection.scalars(waiting.order_by(reviews.c.priority.desc())))


def settling_labels(connection: Connection, raid: int) -> Sequence[Row[Any]]:
    """Returns the labels that one action on the whole raid has given, unless they are undone."""
    given = select(*labels.c["id", "meme", "policy"]).outerjoin(retractions).where(labels.c.raid == raid, NOT_UNDONE)
    return connection.execute(given.order_by(labels.c.id)).all()


def summary_of(connection: Connection, raid: int) -> RaidSummary:
    is_known = 0 < raid < 2**63 and connection.scalar(select(exists().where(clusters.c.id == raid, IS_RAID)))
    if not is_known or not (totals := connection.execute(_TOTALS.where(verdicts.c.cluster == raid)).one()).posts:
        raise NotFoundError("No raid has that id. Its posts may have expired.")
    task, given = review_tasks.of_raids(connection, [raid]).get(raid), settling_labels(connection, raid)
    is_shown = task is not None and not (task.withheld or quarantined(connection).contains(task.picture, task.pdq))
    is_open = task is not None and is_shown and task.expires_at > datetime.now(UTC)
    return RaidSummary(
        raid=raid,
        policy=given[0].policy if given else task.policy if task else HATE,
        state="settled" if given or (task and task.label) else "open" if is_open else "lapsed",
        review=task.id if task else None,
        meme=task.meme if task and is_shown else None,
        **totals._asdict(),
    )


def posts_of(connection: Connection, raid: int, until: datetime) -> Sequence[Row[Any]]:
    return connection.execute(_POSTS.where(verdicts.c.cluster == raid, verdicts.c.created_at <= until)).all()


def memes_among(connection: Connection, posts: Sequence[Row[Any]]) -> list[RaidMeme]:
    """Returns the first distinct memes of a raid's posts, except those in quarantine."""
    counts, first_posts = Counter(post.meme for post in posts), {post.meme: post.id for post in reversed(posts)}
    rows = posts_by_id(connection, (first_posts[key] for key in list(counts)[:MOST_MEMBERS]))
    shown = [(post, status) for post, status in with_statuses(connection, rows) if not status.quarantined]
    closeness = closeness_to_typical([meme_of(post) for post, _ in shown])
    return [
        RaidMeme(post, status, each, counts[post.meme]) for (post, status), each in zip(shown, closeness, strict=True)
    ]


def describe(connection: Connection, store: Memes, raid: int) -> Raid:
    summary = summary_of(connection, raid)
    # A post that is being recorded has an earlier time than now, so the last stored post marks what was seen.
    posts = posts_of(connection, raid, as_of := summary.last_post_at)
    found = memes_among(connection, posts)
    stored = store.have_pictures_stored(meme_of(each.first_post) for each in found)
    interval = timedelta(minutes=(as_of - summary.first_post_at) // timedelta(minutes=_INTERVALS) + 1)
    counts = Counter((post.created_at - summary.first_post_at) // interval for post in posts)
    senders = Counter(post.sender for post in posts).most_common(_TOP_SENDERS)
    return Raid(
        **dict(summary),
        members=[_as_member(each, is_kept, summary.policy) for each, is_kept in zip(found, stored, strict=True)],
        not_shown=len({post.meme for post in posts}) - len(found),
        top_senders=[SenderCount(sender=sender, posts=count) for sender, count in senders],
        timeline=[
            Interval(start=summary.first_post_at + at * interval, posts=counts[at])
            for at in range(max(counts, default=0) + 1)
        ],
        interval_seconds=int(interval.total_seconds()),
        as_of=as_of,
    )


def _as_member(found: RaidMeme, is_kept: bool, policy: str) -> Member:
    meme = meme_of(found.first_post)
    return Member(
        meme=meme.key,
        **words_of(meme),
        has_picture=meme.picture is not None,
        is_kept=is_kept and meme.picture is not None,
        **found.closeness._asdict(),
        posts=found.posts,
        id=found.first_post.id,
        decision=found.status.decision,
        label=found.status.labels.get(policy),
    )
