"""The outbox of the webhook. An event is committed with its cause, so neither is ever without the other."""

import uuid
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Engine, Row, bindparam, delete, exists, func, insert, select, update

from memesift.decisions.events import Status, is_news
from memesift.decisions.labels import for_each_post
from memesift.schema.event import Event, EventType, News
from memesift.schema.meme import Meme
from memesift.schema.review import Backlog
from memesift.schema.verdict import Verdict
from memesift.store.database import among, writing
from memesift.store.matches import rows_about_any, rows_within_reach
from memesift.store.memes import MEME_COLUMNS, Memes
from memesift.store.queue import UNANSWERED, Held, ask_about_the_held
from memesift.store.rulings import labels_on, quarantined
from memesift.store.tables import events, holds, memes, reviews, verdicts

_AT_ONCE = 100
_LEASE = timedelta(minutes=1)  # after which an event whose sender died is sent again
_ASKED_ABOUT = exists().where(reviews.c.verdict == verdicts.c.id, reviews.c.kind.in_(["report", "appeal"]))
POSTS: Any = select(
    *verdicts.c["id", "meme", "ref", "score", "model_decision", "created_at"],
    memes.c.lookup,
    *MEME_COLUMNS,
    _ASKED_ABOUT.label("asked_about"),
).join(memes)
_THESE_POSTS = POSTS.where(verdicts.c.id.in_(bindparam("ids", expanding=True)))
_HELD = POSTS.join(holds)
_HELD_IN_ORDER = _HELD.order_by(verdicts.c.created_at)
_SOME: Any = bindparam("some", expanding=True)
_LATEST: Any = select(*verdicts.c["ref", "meme"], func.max(verdicts.c.created_at).label("created_at"))
_LATEST = _LATEST.where(verdicts.c.ref.in_(_SOME)).group_by(verdicts.c.ref, verdicts.c.meme)
_WAITED_ON = select(*reviews.c["id", "verdict"]).where(
    reviews.c.verdict.in_(_SOME), UNANSWERED, reviews.c.kind == "flagged"
)


class Unsent(NamedTuple):
    message_id: str
    body: str
    failures: int


class Events:
    def __init__(self, engine: Engine, memes: Memes, keep_days: float) -> None:
        self._engine = engine
        self._memes = memes
        self._keep = timedelta(days=keep_days)

    @contextmanager
    def announcing(self, connection: Connection, kind: EventType, about: Sequence[Meme]) -> Iterator[None]:
        """Adds an event for each post of these memes, or of their copies, that the block makes a difference to."""
        within_reach = {post.id: post for post in rows_within_reach(connection, POSTS, about)}
        posts = sorted(within_reach.values(), key=lambda post: post.created_at)
        before = self.statuses(connection, posts)
        yield
        after = self.statuses(connection, posts)
        changes = zip(posts, before, after, strict=True)
        self._add(connection, kind, [(post, new) for post, old, new in changes if is_news(old, new, post.asked_about)])
        self._follow_up(connection, about, list(zip(posts, after, strict=True)))

    def catch_up(self, connection: Connection, given: Sequence[Verdict]) -> set[str]:
        """People may have ruled since the worker looked, so this announces the verdicts that no longer stand.

        Returns those, and any whose picture is in quarantine: nothing of them is to be kept or asked.
        """
        decisions = {verdict.id: verdict.decision for verdict in given}
        posts = connection.execute(_THESE_POSTS, {"ids": list(decisions)}).all()
        standing = list(zip(posts, self.statuses(connection, posts), strict=True))
        overtaken = [(post, status) for post, status in standing if status.decision != decisions[post.id]]
        for post, status in overtaken:
            self._add(connection, status.cause, [(post, status)])
        self._follow_up(connection, [self._memes.from_row(post) for post, _ in overtaken], overtaken)
        return {post.id for post, _ in overtaken} | {post.id for post, status in standing if status.quarantined}

    def hold(self, connection: Connection, verdict: str, queued: bool) -> None:
        """A `review` decision is owed an event."""
        if queued:
            connection.execute(insert(holds).values(verdict=verdict, expires_at=datetime.now(UTC) + self._keep))
        else:
            self._expire(connection, connection.execute(POSTS.where(verdicts.c.id == verdict)))

    def give_up_on(self, connection: Connection, meme: Meme) -> None:
        """Its question has lost its place in the queue."""
        self._expire(connection, _held_posts_of(connection, [meme]))

    def expire(self) -> bool:
        """Tells of some posts that nobody has looked at in time. False once there are none."""
        due = _HELD.where(holds.c.expires_at <= datetime.now(UTC)).limit(_AT_ONCE)
        if found := self._any(due):
            with writing(self._engine) as connection:
                self._expire(connection, connection.execute(due))
        return found

    def give_up(self, connection: Connection, which: ColumnElement[bool]) -> None:
        """On those of these posts that are held, as they are about to be deleted."""
        self._expire(connection, connection.execute(_HELD.where(which)))

    def ask_again(self, connection: Connection, about: Sequence[Meme]) -> None:
        """People will be asked about each post that is still held, or else its platform is told that they will not."""
        if waiting := _held_posts_of(connection, about):
            held = [Held(post.id, self._memes.from_row(post), post.score) for post in waiting]
            lost = ask_about_the_held(connection, self._memes, held, about, datetime.now(UTC) + self._keep)
            self._expire(connection, (post for post in waiting if post.id in lost))

    def forget(self, connection: Connection, posts: Collection[str], labels: Collection[int]) -> None:
        """The events on `posts` go. Others are still owed their decision, but without any of these labels."""
        for row in connection.execute(select(events.c.id, events.c.body)).all():
            event, its = Event.model_validate_json(row.body), events.c.id == row.id
            if event.data.id in posts:
                connection.execute(delete(events).where(its))
            elif event.data.label and event.data.label.label_id in labels:
                event.data.label = None
                connection.execute(update(events).where(its).values(body=event.model_dump_json()))

    def claim(self, most: int) -> list[Unsent]:
        """Those that are due. One waits for any earlier event on its post, which it would else be undone by."""
        now, earlier = datetime.now(UTC), events.alias()
        first = ~exists().where(earlier.c.post == events.c.post, earlier.c.id < events.c.id)
        due = select(*events.c[Unsent._fields]).where(events.c.due_at <= now, first).order_by(events.c.due_at)
        if not self._any(due):
            return []
        with writing(self._engine) as connection:
            claimed = [Unsent(*row) for row in connection.execute(due.limit(most))]
            which = events.c.message_id.in_([each.message_id for each in claimed])
            connection.execute(update(events).where(which).values(due_at=now + _LEASE))
        return claimed

    def sent(self, event: Unsent) -> None:
        with writing(self._engine) as connection:
            connection.execute(delete(events).where(events.c.message_id == event.message_id))

    def failed(self, event: Unsent, again_in: timedelta) -> None:
        later = {"failures": event.failures + 1, "due_at": datetime.now(UTC) + again_in}
        with writing(self._engine) as connection:
            connection.execute(update(events).where(events.c.message_id == event.message_id).values(later))

    def drop_some_old(self) -> bool:
        """False once there are none."""
        old = select(events.c.id).where(events.c.due_at < datetime.now(UTC) - self._keep).limit(_AT_ONCE)
        if found := self._any(old):
            with writing(self._engine) as connection:
                connection.execute(delete(events).where(events.c.id.in_(old)))
        return found

    def backlog(self) -> Backlog:
        with self._engine.connect() as connection:
            size, oldest = connection.execute(select(func.count(), func.min(events.c.created_at))).one()
        return Backlog(size=size, oldest_seconds=(datetime.now(UTC) - oldest).total_seconds() if size else 0)

    def statuses(self, connection: Connection, posts: Sequence[Row[Any]]) -> list[Status]:
        distinct = {key: self._memes.from_row(row) for key, row in {post.meme: post for post in posts}.items()}
        ruling = dict(zip(distinct, map(for_each_post, labels_on(connection, list(distinct.values()))), strict=True))
        barred = quarantined(connection)
        shown = {key: barred.show(meme) for key, meme in distinct.items()}
        return [Status(post.model_decision, ruling[post.meme](post.id, post.ref), shown[post.meme]) for post in posts]

    def _follow_up(
        self, connection: Connection, about: Sequence[Meme], posts: Sequence[tuple[Row[Any], Status]]
    ) -> None:
        settled = {post.id: status.label.label_id for post, status in posts if status.label}
        for question in list(among(connection, _WAITED_ON, settled)):
            connection.execute(
                update(reviews).where(reviews.c.id == question.id).values(label=settled[question.verdict])
            )
        if posts:
            one_of_each = {post.meme: post for post, _ in posts}.values()
            self.ask_again(connection, [*about, *map(self._memes.from_row, one_of_each)])

    def _expire(self, connection: Connection, posts: Iterable[Row[Any]]) -> None:
        self._add(connection, "review.expired", [(post, None) for post in posts])

    def _any(self, query: Any) -> bool:
        """Asked first, so that polling takes no write lock."""
        with self._engine.connect() as connection:
            return connection.execute(query.limit(1)).first() is not None

    def _add(self, connection: Connection, kind: EventType, news: Sequence[tuple[Row[Any], Status | None]]) -> None:
        if not news:
            return
        now = datetime.now(UTC)
        edited = _superseded(connection, [post for post, _ in news])
        rows = [_event_row(kind, post, status, post.id in edited, now) for post, status in news]
        connection.execute(insert(events), rows)
        connection.execute(delete(holds).where(holds.c.verdict == bindparam("id")), [{"id": p.id} for p, _ in news])
        if held_again := [{"verdict": post.id} for post, status in news if status and status.decision == "review"]:
            connection.execute(insert(holds).values(expires_at=now + self._keep), held_again)


def _held_posts_of(connection: Connection, about: Sequence[Meme]) -> list[Row[Any]]:
    return rows_about_any(connection, _HELD_IN_ORDER, memes.c.lookup, about)


def _superseded(connection: Connection, posts: Sequence[Row[Any]]) -> set[str]:
    """Those whose `ref` has since been sent with another meme."""
    latest = defaultdict(list)
    for row in among(connection, _LATEST, (post.ref for post in posts if post.ref)):
        latest[row.ref].append(row)
    return {
        post.id
        for post in posts
        if any(row.meme != post.meme and row.created_at > post.created_at for row in latest[post.ref])
    }


def _event_row(
    kind: EventType, post: Row[Any], status: Status | None, superseded: bool, now: datetime
) -> dict[str, object]:
    decision, label = (status.decision, status.label) if status else (None, None)
    news = News(id=post.id, ref=post.ref, superseded=superseded, score=post.score, decision=decision, label=label)
    return {
        "message_id": f"msg_{uuid.uuid4().hex}",
        "post": post.ref or post.id,
        "body": Event(type=kind, timestamp=now, data=news).model_dump_json(),
        "failures": 0,
        "created_at": now,
        "due_at": now,
    }
