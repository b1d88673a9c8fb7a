"""Tells platforms of their posts: a post gets an event when what stands for it is not what was last announced.

The event and the record of the announcement are one transaction, so a post can be checked any number of times.
"""

import uuid
from collections.abc import Collection, Sequence
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Connection, Engine, Row, bindparam, delete, insert, select, update

from memesift.matching.label_rules import same_meme
from memesift.review.outbox import FIRST_FEW, NewEvent, Outbox, add_events, place_at_the_back
from memesift.review.statuses import POSTS, Standing, posts_by_id, unannounced, with_statuses
from memesift.schema.meme import Meme
from memesift.schema.verdict import Verdict
from memesift.store.database import among, writing
from memesift.store.meme_lookup import MEMES, matches, rows_about
from memesift.store.memes import Memes, meme_of
from memesift.store.review_tasks import REVIEWS, UNANSWERED, Held, ask_about_the_held
from memesift.store.tables import holds, memes, reviews, verdicts

_AT_ONCE = 100
_SOME: Any = bindparam("some", expanding=True)
_WAITED_ON = REVIEWS.where(reviews.c.verdict.in_(_SOME), UNANSWERED, reviews.c.kind == "flagged")
_ANNOUNCE = update(verdicts).where(verdicts.c.id == bindparam("post"))
_END_HOLD = delete(holds).where(holds.c.verdict == bindparam("post"))


class Events(Outbox):
    def __init__(self, engine: Engine, memes: Memes, keep_days: float) -> None:
        super().__init__(engine, keep_days)
        self._memes = memes

    def announce(self, connection: Connection, ids: Sequence[str], is_undo: bool, first_place: int) -> int:
        """Adds the events that these posts are owed, and sees that a question covers each that is still held.

        Returns how many events it added.
        """
        standing = with_statuses(connection, posts_by_id(connection, ids))
        changed = self._add_changes(connection, standing, is_undo, first_place)
        self._follow_up(connection, standing, changed)
        return len(changed)

    def catch_up(self, connection: Connection, given: Sequence[Verdict]) -> set[str]:
        """People may have ruled since the worker looked, so this announces the verdicts that no longer stand.

        Returns those, and any whose picture is in quarantine: nothing of them is to be kept or asked.
        """
        standing = with_statuses(connection, posts_by_id(connection, (verdict.id for verdict in given)))
        overtaken = self._add_changes(connection, standing)
        self._follow_up(connection, [(post, status) for post, status in standing if post.id in overtaken], overtaken)
        return overtaken | {post.id for post, status in standing if status.quarantined}

    def hold(self, connection: Connection, verdict: str, queued: bool) -> None:
        """A `review` decision is owed an event."""
        if queued:
            connection.execute(insert(holds).values(verdict=verdict, expires_at=datetime.now(UTC) + self._keep))
        else:
            self._add_expiries(connection, posts_by_id(connection, [verdict]))

    def give_up_on(self, connection: Connection, meme: Meme) -> None:
        """Makes the holds on a meme's posts due to expire, as its question has lost its place in the queue."""
        [copies] = rows_about(connection, MEMES, memes.c.lookup, [meme])
        posts = select(verdicts.c.id).where(verdicts.c.meme == bindparam("key"))
        due = update(holds).where(holds.c.verdict.in_(posts)).values(expires_at=datetime.now(UTC))
        connection.execute(due, [{"key": row.meme} for row in copies])

    def expire(self) -> bool:
        """Tells of some posts that nobody has looked at in time. Returns False once there are none."""
        due = select(holds.c.verdict).where(holds.c.expires_at <= datetime.now(UTC)).limit(_AT_ONCE)
        with self._engine.connect() as connection:
            if connection.scalar(due) is None:  # asked first, so that polling takes no write lock
                return False
        with writing(self._engine) as connection:
            self._end_holds(connection, posts_by_id(connection, connection.scalars(due).all()))
        return True

    def before_deleting(self, connection: Connection, posts: Sequence[Row[Any]], are_up: bool = False) -> None:
        """Gives each held post its last event, and passes any question that names one on to another held post.

        If the posts `are_up` on their platform, the others are also told of any ruling that they have not heard yet.
        """
        self._end_holds(connection, [post for post in posts if post.held_until or are_up])
        ids = {post.id for post in posts}
        for question in list(among(connection, _WAITED_ON, ids)):
            if heir := _newest_held_post(connection, meme_of(question)):
                # It gets a new id, so that an answer about the deleted post cannot settle the other.
                passed_on = {"id": uuid.uuid4().hex, "verdict": heir, "held_until": None}
                connection.execute(update(reviews).where(reviews.c.id == question.id).values(passed_on))

    def _end_holds(self, connection: Connection, posts: Sequence[Row[Any]]) -> None:
        """A post that has been ruled on, and that a sweep has not reached yet, is told the ruling. Others expire."""
        if posts:
            place = place_at_the_back(connection) if len(posts) > FIRST_FEW else 0
            ruled = [each for each in with_statuses(connection, posts) if each[1].decision != "review"]
            told = self._add_changes(connection, ruled, first_place=place)
            self._add_expiries(connection, [post for post in posts if post.held_until and post.id not in told], place)

    def _add_changes(
        self, connection: Connection, standing: Sequence[Standing], is_undo: bool = False, first_place: int = 0
    ) -> set[str]:
        """Returns the ids of the posts that got an event."""
        if not (changed := unannounced(standing)):
            return set()
        add_events(connection, [NewEvent(post, new.event_type(is_undo), new) for post, new in changed], first_place)
        connection.execute(_ANNOUNCE, [{"post": post.id, "announced": new.announcement} for post, new in changed])
        connection.execute(_END_HOLD, [{"post": post.id} for post, _ in changed])
        if held_again := [{"verdict": post.id} for post, new in changed if new.decision == "review"]:
            connection.execute(insert(holds).values(expires_at=datetime.now(UTC) + self._keep), held_again)
        return {post.id for post, _ in changed}

    def _add_expiries(self, connection: Connection, posts: Sequence[Row[Any]], first_place: int = 0) -> None:
        if posts:
            add_events(connection, [NewEvent(post, "review.expired", None) for post in posts], first_place)
            connection.execute(_END_HOLD, [{"post": post.id} for post in posts])

    def _follow_up(self, connection: Connection, standing: Sequence[Standing], changed: Collection[str]) -> None:
        """Closes the questions of settled posts. Each held post gets a question, or is told that there will be none."""
        now, labelled = datetime.now(UTC), {post.id: status.label.label_id for post, status in standing if status.label}
        for question in list(among(connection, _WAITED_ON, labelled)):
            answered = update(reviews).where(reviews.c.id == question.id)
            connection.execute(answered.values(label=labelled[question.verdict]))
        waiting = [
            post
            for post, status in standing
            if status.decision == "review" and (post.id in changed or (post.held_until and post.held_until > now))
        ]
        if waiting:
            held = [Held(post.id, self._memes.from_row(post), post.score) for post in waiting]
            lost = ask_about_the_held(connection, self._memes, held, now + self._keep)
            self._add_expiries(connection, [post for post in waiting if post.id in lost])


def _newest_held_post(connection: Connection, meme: Meme) -> str | None:
    query = POSTS.where(memes.c.lookup == meme.lookup, holds.c.verdict.is_not(None))
    with connection.execute(query.order_by(verdicts.c.created_at.desc())) as posts:
        return next((post.id for post in posts if matches(same_meme, post, meme)), None)
