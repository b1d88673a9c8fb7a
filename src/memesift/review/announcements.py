"""Adds a webhook event for each post whose status differs from the one that its platform was last told.

The event and the record of the announcement are one transaction, so a post can be checked any number of times.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import UTC, datetime
from operator import itemgetter
from typing import Any, NamedTuple

from sqlalchemy import Connection, Engine, Row

from memesift.matching.label_rules import same_meme
from memesift.matching.near_duplicates import group_by
from memesift.review.overrides import PostStatus, unannounced, with_statuses
from memesift.review.removals import record_new_removals, record_removals
from memesift.review.statements import Statements
from memesift.review.states import TaskAction
from memesift.review.status import (
    QUARANTINED,
    Status,
    announcement_to_store,
    escalated_before_quarantine,
    last_announced,
)
from memesift.review.tasks import move, pass_on, queue_held_posts, replace_raid_tasks
from memesift.schema.event import Event, EventData, EventType
from memesift.schema.meme import Meme
from memesift.schema.policy import Policy, in_order
from memesift.stats.review_sampling import least_priority
from memesift.store import holds, review_tasks, sweeps
from memesift.store.concurrent_writes import require_exclusive, try_lock, write_concurrently
from memesift.store.meme_lookup import MEMES, matches, rows_about
from memesift.store.memes import Memes, meme_of
from memesift.store.outbox import FIRST_FEW, Outbox, add_events, place_at_the_back
from memesift.store.policies import all_policies
from memesift.store.policy_verdicts import score_under
from memesift.store.tables import memes, verdicts
from memesift.store.verdicts import HELD_POSTS, lock_names, posts_by_id, set_announced, superseded

_AT_ONCE = 100  # holds that expire in one transaction


class _Change(NamedTuple):
    """One event to add."""

    post: Row[Any]
    type: EventType
    policy: str | None
    status: Status


class Events(Outbox):
    def __init__(self, engine: Engine, memes: Memes, keep_days: float, how_to_appeal: str) -> None:
        super().__init__(engine, keep_days)
        self._memes = memes
        self._how_to_appeal = how_to_appeal

    def announce(self, connection: Connection, ids: Sequence[str], is_undo: bool, first_place: int) -> int:
        """Adds the events that these posts need, and a review task for each that is still held and has none.

        Returns how many posts got an event.
        """
        statuses = with_statuses(connection, posts_by_id(connection, ids))
        record_removals(connection, statuses)
        changed = self._add_changes(connection, statuses, is_undo, first_place)
        now, policies = datetime.now(UTC), all_policies(connection)
        for post, status in changed:
            if status.is_held(policies):  # a hold that goes on keeps its time, as the tasks that it waits for do
                is_running = post.held_until and post.held_until > now
                holds.add(connection, [post.id], post.held_until if is_running else now + self._keep)
        _reopen_reports(connection, (post.id for post, status in changed if not status.removing_label))
        self._update_tasks(connection, statuses, {post.id for post, _ in changed})
        return len(changed)

    def catch_up(self, connection: Connection, ids: Iterable[str], policies: Mapping[str, Policy]) -> dict[str, Status]:
        """Announces what has changed for new verdicts since the worker looked them up. Returns each one's status.

        A copy of an escalated meme also gets its event here. The caller holds and queues the posts.
        """
        statuses = with_statuses(connection, posts_by_id(connection, ids), policies)
        record_new_removals(connection, statuses)
        self._add_changes(connection, statuses)
        return {post.id: status for post, status in statuses}

    def hold(self, connection: Connection, queued: Iterable[str], turned_away: Iterable[str] = ()) -> None:
        """Holds posts that await review. Those for which the queue had no room expire at once."""
        holds.add(connection, queued, datetime.now(UTC) + self._keep)
        if posts := posts_by_id(connection, turned_away):
            self._add_expiries(connection, with_statuses(connection, posts))

    def expire_holds_on(self, connection: Connection, dropped: Sequence[Meme]) -> None:
        """Sets the holds on all posts of these memes and their copies to expire now, as their tasks were dropped."""
        copies = rows_about(connection, MEMES, memes.c.lookup, dropped)
        holds.expire_now(connection, (row.meme for its in copies for row in its))

    def expire(self) -> bool:
        """Ends some holds that nobody has reviewed in time. Returns False if there are none.

        A full queue drops tasks all the time, and every replica calls this. So recording goes on beside it.
        """

        def end_some(connection: Connection) -> None:
            posts = posts_by_id(connection, holds.lock_due(connection, _AT_ONCE))
            if not try_lock(connection, lock_names(post.ref for post in posts)):
                require_exclusive(connection)
            self._end_holds(connection, posts)

        with self._engine.connect() as connection:
            if not holds.any_are_due(connection):  # checked first, so that polling takes no write lock
                return False
        write_concurrently(self._engine, end_some)
        return True

    def before_deleting(self, connection: Connection, posts: Sequence[Row[Any]], are_published: bool = False) -> None:
        """Gives each held post its last event, and moves any task that names one to another held post of its meme.

        If the posts `are_published`, those that are not held also get any pending event.
        """
        if sweeps.unfinished(connection):  # it will not find these posts, which must be counted as they stand
            record_removals(connection, with_statuses(connection, posts))
        self._end_holds(connection, [post for post in posts if post.held_until or are_published])
        for task in review_tasks.open_on(connection, "flagged", (post.id for post in posts)):
            if other_post := _newest_held_post(connection, meme_of(task)):
                pass_on(connection, task, verdict=other_post)
        replace_raid_tasks(connection, {post.id for post in posts})

    def _end_holds(self, connection: Connection, posts: Sequence[Row[Any]]) -> None:
        """Announces the posts that people have decided and no sweep has reached yet. Other held posts expire."""
        if posts:
            place = place_at_the_back(connection) if len(posts) > FIRST_FEW else 0
            statuses = with_statuses(connection, posts)
            decided = [(post, status) for post, status in statuses if status.decision != "review"]
            told = {post.id for post, _ in self._add_changes(connection, decided, first_place=place)}
            self._add_expiries(
                connection, [each for each in statuses if each[0].held_until and each[0].id not in told], place
            )

    def _update_tasks(self, connection: Connection, statuses: Sequence[PostStatus], changed: Collection[str]) -> None:
        """Closes the tasks that are no longer needed. A held post gets its tasks, or expires if it has no picture."""
        now, policies = datetime.now(UTC), all_policies(connection)
        status_of = {post.id: status for post, status in statuses}
        for task in review_tasks.open_on(connection, "flagged", status_of):
            status, is_urgent = status_of[task.verdict], policies[task.policy].is_urgent
            if status.under(task.policy).decision == "review" and (is_urgent or status.decision != "block"):
                continue
            if label := status.labels.get(task.policy) or (None if is_urgent else status.removing_label):
                move(connection, TaskAction.ANSWER, [task], label=label.label_id)
            elif not status.quarantined:
                _pass_on_or_cancel(connection, task)
        waiting = [
            (policy, post, status)
            for post, status in statuses
            if post.id in changed or (post.held_until and post.held_until > now)
            for policy in status.awaiting_review(policies)
        ]
        lost: set[str] = set()
        for policy, its in group_by(itemgetter(0), waiting).items():
            held = [(post, _priority(post, policy, status)) for _, post, status in its]
            lost |= queue_held_posts(connection, self._memes, policy, held, now + self._keep)
        self._add_expiries(connection, [each for each in statuses if each[0].id in lost])

    def _add_changes(
        self, connection: Connection, statuses: Sequence[PostStatus], is_undo: bool = False, first_place: int = 0
    ) -> list[PostStatus]:
        """Adds the events of each post whose status is unannounced, and returns those posts."""
        if changed := unannounced(statuses):
            self._add(connection, [change for each in changed for change in _changes_of(*each, is_undo)], first_place)
            set_announced(connection, {post.id: announcement_to_store(post, status) for post, status in changed})
        return changed

    def _add_expiries(self, connection: Connection, statuses: Sequence[PostStatus], first_place: int = 0) -> None:
        if statuses:
            policies = all_policies(connection)
            changes = [
                _Change(post, "review.expired", next(iter(status.awaiting_review(policies)), status.deciding), status)
                for post, status in statuses
            ]
            self._add(connection, changes, first_place)

    def _add(self, connection: Connection, changes: Sequence[_Change], first_place: int) -> None:
        """Adds one event for each change, and ends any hold on its post."""
        posts, statements = [change.post for change in changes], Statements(connection, self._how_to_appeal)
        now, edited = datetime.now(UTC), superseded(connection, posts)
        events = [
            Event(type=change.type, timestamp=now, data=_news(change, change.post.id in edited, statements))
            for change in changes
        ]
        add_events(connection, events, first_place)
        holds.end(connection, (post.id for post in posts))


def _reopen_reports(connection: Connection, ids: Iterable[str]) -> None:
    """Reopens the reports on these posts that only a removal under another policy had closed."""
    move(connection, TaskAction.REOPEN, review_tasks.reports_closed_by_a_removal(connection, ids))


def _pass_on_or_cancel(connection: Connection, task: Row[Any]) -> None:
    """Takes a task from a post that a match or a hash list has stopped holding. Another post may still need it."""
    if (other_post := _newest_held_post(connection, meme_of(task))) and other_post != task.verdict:
        pass_on(connection, task, verdict=other_post)
    else:
        move(connection, TaskAction.CANCEL, [task])


def _priority(post: Row[Any], policy: str, status: Status) -> float:
    return max(score_under(post.policies, policy) or 0, least_priority(status.under(policy).decided_by))


def _changes_of(post: Row[Any], status: Status, is_undo: bool) -> list[_Change]:
    """Returns one change for each policy whose outcome differs from what was last announced."""
    if status.decided_by == "quarantine":
        return [_Change(post, "review.quarantined" if status.decision == "block" else "review.held", None, status)]
    before, after = last_announced(post), status.announcement
    policies = [
        name for name in in_order({*before, *after} - QUARANTINED.keys()) if before.get(name) != after.get(name)
    ]
    kinds = {name: status.under(name).event_type(is_undo) for name in policies or [status.deciding]}
    known = [name for name in escalated_before_quarantine(post) if kinds.get(name) == "review.escalated"]
    return [_Change(post, "review.undone" if name in known else kind, name, status) for name, kind in kinds.items()]


def _news(change: _Change, is_superseded: bool, statements: Statements) -> EventData:
    post, kind, policy, status = change
    is_undecided = kind == "review.expired" and status.decision != "block"
    return EventData(
        id=post.id,
        ref=post.ref,
        superseded=is_superseded,
        score=post.score,
        decision=None if is_undecided else status.decision,
        decided_by=None if is_undecided else status.decided_by,
        policy=policy,
        label=None if kind == "review.expired" else status.labels.get(policy or status.deciding),
        decisions=status.decisions,
        statement=statements.of_row(post, status, policy),
    )


def _newest_held_post(connection: Connection, meme: Meme) -> str | None:
    query = HELD_POSTS.where(memes.c.lookup == meme.lookup).order_by(verdicts.c.created_at.desc())
    with connection.execute(query) as posts:
        return next((post.id for post in posts if matches(same_meme, post, meme)), None)
