"""Keeps the list of removed posts, and so the daily counts, in step with the posts' statuses."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Connection, Engine, Row, Text, cast, exists, or_, select

from memesift.review.overrides import PostStatus, with_statuses
from memesift.review.status import UNKNOWN, Status
from memesift.store import counting, daily_counts, removals
from memesift.store.database import in_chunks, writing
from memesift.store.removals import Removal
from memesift.store.tables import verdicts
from memesift.store.verdicts import posts_by_id

_AT_ONCE = 500
_MAY_BE_REMOVED = or_(
    verdicts.c.decision == "block",
    *(cast(verdicts.c.announcement, Text).contains(outcome) for outcome in ("block", "quarantined", UNKNOWN)),
)
"""The platform has been told that these posts are removed. A sweep that has not finished finds any others."""


def unrecorded_removals(connection: Connection, statuses: Sequence[PostStatus]) -> dict[str, Removal | None]:
    """Returns the removal of each post whose stored one is out of date. A removal that goes on keeps its time."""
    now, stored, changed = datetime.now(UTC), removals.of_posts(connection, (post.id for post, _ in statuses)), {}
    for post, status in statuses:
        before = stored.get(post.id)
        if (after := _removal(status, before.removed_at if before else now)) != before:
            changed[post.id] = after
    return changed


def record_removals(connection: Connection, statuses: Sequence[PostStatus]) -> None:
    if changed := unrecorded_removals(connection, statuses):
        with counting.changing_removals(connection, list(changed)):
            removals.replace(connection, changed)


def count_earlier_posts(engine: Engine) -> None:
    """Lists the removals and makes the daily counts of a home whose posts were stored before there were any."""
    with engine.connect() as connection:
        if not _has_uncounted_posts(connection):  # checked first, so that opening a home takes no write lock
            return
    with writing(engine) as connection:
        if not _has_uncounted_posts(connection):
            return
        for ids in in_chunks(connection.scalars(select(verdicts.c.id).where(_MAY_BE_REMOVED)).all(), _AT_ONCE):
            statuses = with_statuses(connection, posts_by_id(connection, ids))
            removals.replace(connection, {post.id: _removal(its, _likely_time(post, its)) for post, its in statuses})
        daily_counts.add(connection, counting.of_stored_rows(connection))


def _has_uncounted_posts(connection: Connection) -> bool:
    return daily_counts.is_empty(connection) and bool(connection.scalar(select(exists().select_from(verdicts))))


def _removal(status: Status, removed_at: datetime) -> Removal | None:
    if status.decision != "block":
        return None
    removing = {name: each.decided_by for name, each in status.policies.items() if each.decision == "block"}
    return Removal(status.decided_by, removing, removed_at)


def _likely_time(post: Row[Any], status: Status) -> datetime:
    """Returns the time of the label that removed a post, or the post's own if that is later or there is no label."""
    posted_at: datetime = post.created_at
    return max(posted_at, label.created_at) if (label := status.removing_label) else posted_at
