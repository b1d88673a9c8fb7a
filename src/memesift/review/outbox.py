"""The events that the webhook has yet to deliver."""

import uuid
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from sqlalchemy import Connection, Engine, Row, bindparam, delete, exists, func, insert, select, update

from memesift.review.overrides import LABELS, as_label
from memesift.review.post_status import Status
from memesift.schema.event import Event, EventType, News
from memesift.schema.review import Backlog
from memesift.store.database import among, writing
from memesift.store.tables import events, labels, verdicts

FIRST_FEW = 8
"""So many events of each cause come first. The later ones are bulk, which must not hold up another cause's."""

_AT_ONCE = 100
_LEASE = timedelta(minutes=1)  # after which an event whose sender died is sent again
_SOME: Any = bindparam("some", expanding=True)
_LATEST: Any = select(*verdicts.c["ref", "meme"], func.max(verdicts.c.created_at).label("created_at"))
_LATEST = _LATEST.where(verdicts.c.ref.in_(_SOME)).group_by(verdicts.c.ref, verdicts.c.meme)
_BODIES = select(*events.c["id", "body", "label"])


class Unsent(NamedTuple):
    message_id: str
    body: str
    failures: int
    place: int


class NewEvent(NamedTuple):
    post: Row[Any]
    type: EventType
    status: Status | None
    """None if nobody will rule on the post."""


class Outbox:
    def __init__(self, engine: Engine, keep_days: float) -> None:
        self._engine = engine
        self._keep = timedelta(days=keep_days)

    def claim(self, most: int, most_in_bulk: int | None = None) -> list[Unsent]:
        """Takes events that are due, one of each cause in turn. Bulk events fill only the first `most_in_bulk` places.

        An event waits for any earlier one on its post, which would otherwise arrive later and undo it.
        """
        now, earlier = datetime.now(UTC), events.alias()
        first = ~exists().where(earlier.c.post == events.c.post, earlier.c.id < events.c.id)
        due = select(*events.c[Unsent._fields]).where(events.c.due_at <= now, first)
        due = due.order_by(events.c.place, events.c.id).limit(most)
        room = most if most_in_bulk is None else most_in_bulk

        def find(connection: Connection) -> list[Unsent]:
            rows = enumerate(connection.execute(due))
            return [Unsent(*row) for count, row in rows if row.place < FIRST_FEW or count < room]

        with self._engine.connect() as connection:
            if not find(connection):  # asked first, so that polling takes no write lock
                return []
        with writing(self._engine) as connection:
            claimed = find(connection)
            connection.execute(update(events).where(_one_of(claimed)).values(due_at=now + _LEASE))
        return claimed

    def sent(self, *delivered: Unsent) -> None:
        with writing(self._engine) as connection:
            connection.execute(delete(events).where(_one_of(delivered)))

    def failed(self, event: Unsent, again_in: timedelta) -> None:
        later = {"failures": event.failures + 1, "due_at": datetime.now(UTC) + again_in}
        with writing(self._engine) as connection:
            connection.execute(update(events).where(_one_of([event])).values(later))

    def drop_some_old(self) -> bool:
        """Returns False once there are none."""
        with self._engine.connect() as connection:
            old = select(events.c.id).where(events.c.due_at < datetime.now(UTC) - self._keep).limit(_AT_ONCE)
            ids = connection.scalars(old).all()
        if ids:
            with writing(self._engine) as connection:
                connection.execute(delete(events).where(events.c.id.in_(old)))
        return bool(ids)

    def backlog(self) -> Backlog:
        with self._engine.connect() as connection:
            size, oldest = connection.execute(select(func.count(), func.min(events.c.created_at))).one()
        return Backlog(size=size, oldest_seconds=(datetime.now(UTC) - oldest).total_seconds() if size else 0)


def add_events(connection: Connection, new: Sequence[NewEvent], first_place: int) -> None:
    """`first_place` is how many events the same cause has had already."""
    now, edited = datetime.now(UTC), _superseded(connection, [each.post for each in new])
    rows = [_row(each, each.post.id in edited, now) | {"place": place} for place, each in enumerate(new, first_place)]
    connection.execute(insert(events), rows)


def place_at_the_back(connection: Connection) -> int:
    return int(connection.execute(select(func.coalesce(func.max(events.c.place) + 1, 0))).scalar_one())


def event_subject(post: Row[Any]) -> str:
    """Returns the name under which a post's events are kept in order."""
    return str(post.ref or post.id)


def drop_events_on(connection: Connection, posts: Collection[Row[Any]]) -> None:
    ids, names = {post.id for post in posts}, map(event_subject, posts)
    rows = among(connection, _BODIES.where(events.c.post.in_(_SOME)), names)
    if doomed := [{"event": row.id} for row in rows if Event.model_validate_json(row.body).data.id in ids]:
        connection.execute(delete(events).where(events.c.id == bindparam("event")), doomed)


def events_quoting(connection: Connection, label_ids: Iterable[int]) -> list[int]:
    return [row.id for row in among(connection, select(events.c.id).where(events.c.label.in_(_SOME)), label_ids)]


def quote_labels_again(connection: Connection, event_ids: Sequence[int]) -> None:
    """Makes each event quote its label as it is now stored, or none if that has been erased."""
    rows = connection.execute(_BODIES.where(events.c.id.in_(event_ids), events.c.label.is_not(None))).all()
    stored = connection.execute(LABELS.where(labels.c.id.in_({row.label for row in rows})))
    current = {row.label_id: as_label(row) for row in stored}
    changed = []
    for row in rows:
        event = Event.model_validate_json(row.body)
        event.data.label = current.get(row.label)
        changed.append({"event": row.id, "body": event.model_dump_json()})
    if changed:
        connection.execute(update(events).where(events.c.id == bindparam("event")), changed)


def _one_of(some: Iterable[Unsent]) -> Any:
    return events.c.message_id.in_([each.message_id for each in some])


def _superseded(connection: Connection, posts: Sequence[Row[Any]]) -> set[str]:
    """Returns the ids of the posts whose `ref` has since been sent with another meme."""
    latest = defaultdict(list)
    for row in among(connection, _LATEST, (post.ref for post in posts if post.ref)):
        latest[row.ref].append(row)
    return {
        post.id
        for post in posts
        if any(row.meme != post.meme and row.created_at > post.created_at for row in latest[post.ref])
    }


def _row(new: NewEvent, superseded: bool, now: datetime) -> dict[str, object]:
    post, (decision, label) = new.post, (new.status.decision, new.status.label) if new.status else (None, None)
    news = News(id=post.id, ref=post.ref, superseded=superseded, score=post.score, decision=decision, label=label)
    return {
        "message_id": f"msg_{uuid.uuid4().hex}",
        "post": event_subject(post),
        "body": Event(type=new.type, timestamp=now, data=news).model_dump_json(),
        "label": label.label_id if label else None,
        "failures": 0,
        "created_at": now,
        "due_at": now,
    }
