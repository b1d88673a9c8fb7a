"""Reads raids: the open ones, and one raid's members, senders and timeline."""

from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, exists, func, select

from memesift.matching.outliers import Closeness, closeness_to_typical
from memesift.review.cleared import Cleared
from memesift.review.overrides import with_statuses
from memesift.review.status import Status
from memesift.schema.errors import NotFoundError
from memesift.schema.meme import Meme
from memesift.schema.raid import MOST_MEMBERS, Interval, Member, Raid, RaidSummary, SenderCount
from memesift.schema.words import words_of
from memesift.store import review_tasks
from memesift.store.clusters import IS_RAID
from memesift.store.labels import NOT_UNDONE
from memesift.store.memes import Memes, meme_of
from memesift.store.quarantines import quarantined
from memesift.store.tables import clusters, labels, reviews, verdicts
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
    posts: int
    closeness: Closeness

    @property
    def meme(self) -> Meme:
        return meme_of(self.first_post)


def open_raid_ids(connection: Connection) -> list[int]:
    """Returns the raids that have a task that waits, the largest first."""
    waiting = select(reviews.c.cluster).where(review_tasks.in_queue(datetime.now(UTC)), reviews.c.kind == "raid")
    return list(dict.fromkeys(connection.scalars(waiting.order_by(reviews.c.priority.desc()))))


def settling_labels(connection: Connection, raid: int) -> Sequence[Row[Any]]:
    """Returns the labels that one action on the whole raid has given, unless they are undone."""
    given = select(*labels.c["id", "meme", "policy"]).where(labels.c.raid == raid, NOT_UNDONE)
    return connection.execute(given.order_by(labels.c.id)).all()


def summary_of(connection: Connection, raid: int) -> RaidSummary:
    is_known = 0 < raid < 2**63 and connection.scalar(select(exists().where(clusters.c.id == raid, IS_RAID)))
    if not is_known or not (totals := connection.execute(_TOTALS.where(verdicts.c.cluster == raid)).one()).posts:
        raise NotFoundError("No raid has that id. Its posts may have expired.")
    tasks, given = review_tasks.of_raids(connection, [raid])[raid], settling_labels(connection, raid)
    hidden, now = quarantined(connection), datetime.now(UTC)
    shown = [task for task in tasks if not (task.withheld or hidden.contains(task.picture, task.pdq))]
    waiting = [task for task in shown if task.label is None and task.expires_at > now]
    task, is_settled = next(iter(waiting or tasks), None), given or any(task.label for task in tasks)
    return RaidSummary(
        raid=raid,
        policy=[*waiting, *given, *tasks][0].policy if given or tasks else HATE,
        state="open" if waiting else "settled" if is_settled else "lapsed",
        review=task.id if task else None,
        meme=task.meme if task and task in shown else None,
        **totals._asdict(),
    )


def posts_of(connection: Connection, raid: int, until: datetime) -> Sequence[Row[Any]]:
    return connection.execute(_POSTS.where(verdicts.c.cluster == raid, verdicts.c.created_at <= until)).all()


def first_posts_among(connection: Connection, posts: Sequence[Row[Any]]) -> list[tuple[Row[Any], Status, int]]:
    """Returns each of a raid's first memes as its first post, that post's status and its number of posts."""
    counts, first_posts = Counter(post.meme for post in posts), {post.meme: post.id for post in reversed(posts)}
    rows = posts_by_id(connection, (first_posts[key] for key in list(counts)[:MOST_MEMBERS]))
    return [
        (post, status, counts[post.meme]) for post, status in with_statuses(connection, rows) if not status.quarantined
    ]


def memes_among(connection: Connection, raid: int, posts: Sequence[Row[Any]], policy: str) -> list[RaidMeme]:
    """Returns a raid's first memes. Those that a person had cleared did not raise it, so none of them is typical."""
    found, own = first_posts_among(connection, posts), {row.id for row in settling_labels(connection, raid)}
    memes = [meme_of(post) for post, _, _ in found]
    given = zip(memes, (status.labels.get(policy) for _, status, _ in found), strict=True)
    cleared = Cleared((meme, label) for meme, label in given if label and label.label_id not in own)
    weights = [0 if cleared.has(policy, meme) else count for meme, (_, _, count) in zip(memes, found, strict=True)]
    return [RaidMeme(*each, its) for each, its in zip(found, closeness_to_typical(memes, weights), strict=True)]


def describe(connection: Connection, store: Memes, raid: int) -> Raid:
    summary = summary_of(connection, raid)
    # A post that is being recorded has an earlier time than now, so the last stored post marks what was seen.
    posts = posts_of(connection, raid, as_of := summary.last_post_at)
    found = memes_among(connection, raid, posts, summary.policy)
    stored = store.have_pictures_stored(each.meme for each in found)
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
    meme = found.meme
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
