"""Keeps the list of removed posts, and so the daily counts, in step with the posts' statuses."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Connection, Engine, Row, Text, cast, exists, or_, select

from memesift.policies.decisions import deciding_policy
from memesift.review.overrides import PostStatus, with_statuses
from memesift.review.status import UNKNOWN, Status
from memesift.store import counting, daily_counts, removals
from memesift.store.database import in_chunks, writing
from memesift.store.policy_verdicts import unpack
from memesift.store.removals import Removal
from memesift.store.tables import verdicts
from memesift.store.verdicts import posts_by_id, sent_again

_AT_ONCE = 500
_MAY_BE_REMOVED = or_(
    verdicts.c.decision == "block",
    *(cast(verdicts.c.announcement, Text).contains(outcome) for outcome in ("block", "quarantined", UNKNOWN)),
)
"""The platform has been told that these posts are removed. A sweep that has not finished finds any others."""


def unrecorded_removals(connection: Connection, statuses: Sequence[PostStatus]) -> dict[str, Removal | None]:
    """Returns the removal of each verdict whose stored one is out of date."""
    stored = removals.of_posts(connection, (post.id for post, _ in statuses))
    found = {
        post.id: _removal(status, stored.get(post.id), datetime.now(UTC))
        for post, status in _removing(connection, statuses)
    }
    return {post.id: found.get(post.id) for post, _ in statuses if found.get(post.id) != stored.get(post.id)}


def record_removals(connection: Connection, statuses: Sequence[PostStatus]) -> None:
    _record(connection, unrecorded_removals(connection, statuses))


def record_new_removals(connection: Connection, statuses: Sequence[PostStatus]) -> None:
    """Records the removals of new verdicts. Each ends any removal of its `ref`, or takes it over for the same meme."""
    earlier = removals.removed_verdicts(connection, (post.ref for post, _ in statuses if post.ref))
    ended = removals.of_posts(connection, sent_again(connection, earlier))
    going_on = {(row.ref, row.meme): ended.get(row.id) for row in earlier}
    new = {
        post.id: _removal(status, going_on.get((post.ref, post.meme)), datetime.now(UTC))
        for post, status in _removing(connection, statuses)
    }
    _record(connection, {**dict.fromkeys(ended), **new})


def count_earlier_posts(engine: Engine) -> None:
    """Lists the removals and makes the daily counts of a home whose posts were stored before there were any."""
    with engine.connect() as connection:
        if not _has_uncounted_posts(connection):  # checked first, so that opening a home takes no write lock
            return
    with writing(engine) as connection:
        if not _has_uncounted_posts(connection):
            return
        for ids in in_chunks(connection.scalars(select(verdicts.c.id).where(_MAY_BE_REMOVED)).all(), _AT_ONCE):
            statuses = _removing(connection, with_statuses(connection, posts_by_id(connection, ids)))
            removals.replace(connection, {post.id: _likely_removal(post, its) for post, its in statuses})
        daily_counts.add(connection, counting.of_stored_rows(connection))


def _has_uncounted_posts(connection: Connection) -> bool:
    return daily_counts.is_empty(connection) and bool(connection.scalar(select(exists().select_from(verdicts))))


def _record(connection: Connection, changed: Mapping[str, Removal | None]) -> None:
    if changed:
        with counting.changing_removals(connection, list(changed)):
            removals.replace(connection, changed)


def _removing(connection: Connection, statuses: Sequence[PostStatus]) -> list[PostStatus]:
    """Returns the verdicts that remove their post. Of several with one `ref`, only the latest can."""
    blocked = [(post, status) for post, status in statuses if status.decision == "block"]
    outdated = sent_again(connection, (post for post, _ in blocked))
    return [(post, status) for post, status in blocked if post.id not in outdated]


def _removal(status: Status, before: Removal | None, now: datetime) -> Removal:
    """A removal that goes on keeps its time and what decided it, both in all and under each policy."""
    first = before or Removal(status.decided_by, {}, now)
    removing = {name: each.decided_by for name, each in status.policies.items() if each.decision == "block"}
    return first._replace(policies={name: first.policies.get(name, decider) for name, decider in removing.items()})


def _likely_removal(post: Row[Any], status: Status) -> Removal:
    """Assumes that a post that was blocked on arrival has been removed ever since. Any other dates from its label."""
    given = {name: each for name, each in unpack(post.policies).items() if each.decision == "block"}
    deciders: dict[str, str] = {name: each.decided_by for name, each in given.items()}
    first = Removal(deciders[deciding_policy(given)], deciders, post.created_at) if given else None
    label = status.removing_label
    return _removal(status, first, max(post.created_at, label.created_at) if label else post.created_at)
