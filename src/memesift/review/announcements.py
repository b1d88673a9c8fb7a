"""Adds a webhook event for each post whose status differs from the one that its platform was last told.

The event and the record of the announcement are one transaction, so a post can be checked any number of times.
"""

import uuid
from collections.abc import Collection, Sequence
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Connection, Engine, Row

from memesift.matching.label_rules import same_meme
from memesift.review.overrides import PostStatus, unannounced, with_statuses
from memesift.review.states import TaskAction
from memesift.review.tasks import move, queue_held_posts
from memesift.schema.event import Event, EventData, EventType
from memesift.schema.meme import Meme
from memesift.store import holds, review_tasks
from memesift.store.database import writing
from memesift.store.meme_lookup import MEMES, matches, rows_about
from memesift.store.memes import Memes, meme_of
from memesift.store.outbox import FIRST_FEW, Outbox, add_events, place_at_the_back
from memesift.store.tables import memes, verdicts
from memesift.store.verdicts import HELD_POSTS, posts_by_id, set_announced, superseded
from memesift_client.replies import Decision, Label, Verdict

_AT_ONCE = 100  # holds that expire in one transaction

_Change = tuple[Row[Any], EventType, Decision | None, Label | None]


class Events(Outbox):
    def __init__(self, engine: Engine, memes: Memes, keep_days: float) -> None:
        super().__init__(engine, keep_days)
        self._memes = memes

    def announce(self, connection: Connection, ids: Sequence[str], is_undo: bool, first_place: int) -> int:
        """Adds the events that these posts need, and a review task for each that is still held and has none.

        Returns how many events it added.
        """
        statuses = with_statuses(connection, posts_by_id(connection, ids))
        changed = self._add_changes(connection, statuses, is_undo, first_place)
        self._update_tasks(connection, statuses, changed)
        return len(changed)

    def catch_up(self, connection: Connection, given: Sequence[Verdict]) -> set[str]:
        """Announces the new verdicts that a label or a quarantine has overridden since the worker looked them up.

        Returns their ids, and the id of any verdict whose picture is in quarantine. These must not be kept or queued.
        """
        statuses = with_statuses(connection, posts_by_id(connection, (verdict.id for verdict in given)))
        changed = self._add_changes(connection, statuses)
        self._update_tasks(connection, [(post, status) for post, status in statuses if post.id in changed], changed)
        return changed | {post.id for post, status in statuses if status.quarantined}

    def hold(self, connection: Connection, verdict: str, queued: bool) -> None:
        """Holds a post whose decision is `review`. If the queue had no room for it, it expires at once."""
        if queued:
            holds.add(connection, [verdict], datetime.now(UTC) + self._keep)
        else:
            _add_expiries(connection, posts_by_id(connection, [verdict]))

    def expire_holds_on(self, connection: Connection, meme: Meme) -> None:
        """Sets the holds on all posts of a meme and its copies to expire now. Call it after dropping its task."""
        [copies] = rows_about(connection, MEMES, memes.c.lookup, [meme])
        holds.expire_now(connection, (row.meme for row in copies))

    def expire(self) -> bool:
        """Ends some holds that nobody has reviewed in time. Returns False if there are none."""
        with self._engine.connect() as connection:
            if not holds.due(connection, 1):  # checked first, so that polling takes no write lock
                return False
        with writing(self._engine) as connection:
            self._end_holds(connection, posts_by_id(connection, holds.due(connection, _AT_ONCE)))
        return True

    def before_deleting(self, connection: Connection, posts: Sequence[Row[Any]], are_published: bool = False) -> None:
        """Gives each held post its last event, and moves any task that names one to another held post of its meme.

        If the posts `are_published`, those that are not held also get any pending event.
        """
        self._end_holds(connection, [post for post in posts if post.held_until or are_published])
        for task in review_tasks.flagged_on(connection, (post.id for post in posts)):
            if other_post := _newest_held_post(connection, meme_of(task)):
                move(connection, TaskAction.UNASSIGN, [task])
                # It gets a new id, so that an answer about the deleted post cannot settle the other.
                review_tasks.change(connection, [task.id], id=uuid.uuid4().hex, verdict=other_post)

    def _end_holds(self, connection: Connection, posts: Sequence[Row[Any]]) -> None:
        """Announces the posts that people have decided and no sweep has reached yet. Other held posts expire."""
        if posts:
            place = place_at_the_back(connection) if len(posts) > FIRST_FEW else 0
            decided = [each for each in with_statuses(connection, posts) if each[1].decision != "review"]
            told = self._add_changes(connection, decided, first_place=place)
            _add_expiries(connection, [post for post in posts if post.held_until and post.id not in told], place)

    def _add_changes(
        self, connection: Connection, statuses: Sequence[PostStatus], is_undo: bool = False, first_place: int = 0
    ) -> set[str]:
        """Adds an event for each post whose status is unannounced, and returns the ids of those posts."""
        if not (changed := unannounced(statuses)):
            return set()
        _add(
            connection, [(post, new.event_type(is_undo), new.decision, new.label) for post, new in changed], first_place
        )
        set_announced(connection, {post.id: new.announcement for post, new in changed})
        held_again = (post.id for post, new in changed if new.decision == "review")
        holds.add(connection, held_again, datetime.now(UTC) + self._keep)
        return {post.id for post, _ in changed}

    def _update_tasks(self, connection: Connection, statuses: Sequence[PostStatus], changed: Collection[str]) -> None:
        """Closes the tasks of labelled posts. Each held post gets a task, or expires if its picture is not stored."""
        now, labelled = datetime.now(UTC), {post.id: status.label.label_id for post, status in statuses if status.label}
        for task in review_tasks.flagged_on(connection, labelled):
            move(connection, TaskAction.ANSWER, [task], label=labelled[task.verdict])
        held = [
            post
            for post, status in statuses
            if status.decision == "review" and (post.id in changed or (post.held_until and post.held_until > now))
        ]
        if held:
            lost = queue_held_posts(connection, self._memes, held, now + self._keep)
            _add_expiries(connection, [post for post in held if post.id in lost])


def _add_expiries(connection: Connection, posts: Sequence[Row[Any]], first_place: int = 0) -> None:
    if posts:
        _add(connection, [(post, "review.expired", None, None) for post in posts], first_place)


def _add(connection: Connection, changes: Sequence[_Change], first_place: int) -> None:
    """Adds one event for each change, and ends any hold on its post."""
    posts = [change[0] for change in changes]
    now, edited, events = datetime.now(UTC), superseded(connection, posts), []
    for post, kind, decision, label in changes:
        news = EventData(
            id=post.id, ref=post.ref, superseded=post.id in edited, score=post.score, decision=decision, label=label
        )
        events.append(Event(type=kind, timestamp=now, data=news))
    add_events(connection, events, first_place)
    holds.end(connection, (post.id for post in posts))


def _newest_held_post(connection: Connection, meme: Meme) -> str | None:
    query = HELD_POSTS.where(memes.c.lookup == meme.lookup).order_by(verdicts.c.created_at.desc())
    with connection.execute(query) as posts:
        return next((post.id for post in posts if matches(same_meme, post, meme)), None)
