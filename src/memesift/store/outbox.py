"""The `events` table, which holds the events that the webhook has yet to deliver."""

import uuid
from collections.abc import Callable, Collection, Iterable, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple, TypeVar

from sqlalchemy import Connection, Engine, Row, bindparam, delete, exists, func, select, update

from memesift.schema.event import Event, EventData
from memesift.schema.review import Backlog
from memesift.store.bulk_inserts import insert_rows
from memesift.store.concurrent_writes import write_in_turn
from memesift.store.database import among, execute_among
from memesift.store.labels import LABELS, as_label
from memesift.store.tables import events, labels

T = TypeVar("T")

FIRST_FEW = 8
"""How many of the events from one cause, such as a label or a quarantine, are sent with priority.

The rest are bulk events. They get fewer delivery slots, so that a viral meme cannot delay the events of other posts.
"""

_AT_ONCE = 100
_LEASE = timedelta(minutes=1)  # after which an event whose sender died is sent again
_BODIES = select(*events.c["id", "body", "label"])


class Unsent(NamedTuple):
    message_id: str
    body: str
    failures: int
    place: int


class Outbox:
    def __init__(self, engine: Engine, keep_days: float) -> None:
        self._engine = engine
        self._keep = timedelta(days=keep_days)

    def claim(self, most: int, most_in_bulk: int | None = None) -> list[Unsent]:
        """Leases up to `most` due events, lowest `place` first. It adds bulk events only up to `most_in_bulk` in all.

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

        def lease(connection: Connection) -> list[Unsent]:
            claimed = find(connection)
            connection.execute(update(events).where(_one_of(claimed)).values(due_at=now + _LEASE))
            return claimed

        with self._engine.connect() as connection:
            if not find(connection):  # checked first, so that polling takes no write lock
                return []
        return self._write(lease)

    def sent(self, *delivered: Unsent) -> None:
        self._write(lambda connection: connection.execute(delete(events).where(_one_of(delivered))))

    def failed(self, event: Unsent, again_in: timedelta) -> None:
        later = {"failures": event.failures + 1, "due_at": datetime.now(UTC) + again_in}
        self._write(lambda connection: connection.execute(update(events).where(_one_of([event])).values(later)))

    def drop_some_old(self) -> bool:
        """Deletes some events that have been due for `keep_days`. Returns False if there are none."""
        with self._engine.connect() as connection:
            old = select(events.c.id).where(events.c.due_at < datetime.now(UTC) - self._keep).limit(_AT_ONCE)
            ids = connection.scalars(old).all()
        if ids:
            self._write(lambda connection: connection.execute(delete(events).where(events.c.id.in_(old))))
        return bool(ids)

    def backlog(self) -> Backlog:
        with self._engine.connect() as connection:
            size, oldest = connection.execute(select(func.count(), func.min(events.c.created_at))).one()
        return Backlog(size=size, oldest_seconds=(datetime.now(UTC) - oldest).total_seconds() if size else 0)

    def _write(self, work: Callable[[Connection], T]) -> T:
        """Senders take turns. Recording only adds events, so it goes on beside them."""
        return write_in_turn(self._engine, "outbox", work)


def add_events(connection: Connection, new: Sequence[Event], first_place: int) -> None:
    """Adds events that have one cause. `first_place` is how many events that cause has had already."""
    insert_rows(connection, events, [_as_row(event, place) for place, event in enumerate(new, first_place)])


def place_at_the_back(connection: Connection) -> int:
    """Returns a `place` that is sent after every waiting event."""
    return int(connection.execute(select(func.coalesce(func.max(events.c.place) + 1, 0))).scalar_one())


def event_subject(post: Row[Any] | EventData) -> str:
    """Returns the name under which a post's events are kept in order."""
    return str(post.ref or post.id)


def drop_events_on(connection: Connection, posts: Collection[Row[Any]]) -> None:
    ids, rows = {post.id for post in posts}, among(connection, _BODIES, events.c.post, map(event_subject, posts))
    theirs = (row.id for row in rows if Event.model_validate_json(row.body).data.id in ids)
    execute_among(connection, delete(events), events.c.id, theirs)


def events_quoting(connection: Connection, label_ids: Iterable[int]) -> list[int]:
    return [row.id for row in among(connection, select(events.c.id), events.c.label, label_ids)]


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


def _as_row(event: Event, place: int) -> dict[str, object]:
    return {
        "message_id": f"msg_{uuid.uuid4().hex}",
        "post": event_subject(event.data),
        "body": event.model_dump_json(),
        "label": event.data.label.label_id if event.data.label else None,
        "failures": 0,
        "created_at": event.timestamp,
        "due_at": event.timestamp,
        "place": place,
    }
