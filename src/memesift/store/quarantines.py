"""The `quarantines` table, and this process's index of its pictures.

Rows are never deleted, and only a transaction that is alone adds one, so their ids grow in the order of their commits.
The index is kept current by reading the rows after the last one that it has. It only proposes matches, and each is
confirmed against its row. That is how a release or an erasure in any process takes effect at once, and how a
transaction sees its own changes.

An altered copy of a quarantined picture gets a row of its own, which `store.quarantine_copies` adds.
"""

import threading
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from datetime import UTC, datetime
from functools import cache
from typing import Any
from weakref import WeakKeyDictionary

from sqlalchemy import Connection, Engine, Row, bindparam, exists, func, insert, select, update

from memesift.matching.copy_rules import Match
from memesift.matching.hash_index import HashIndex
from memesift.schema.meme import Meme, Picture
from memesift.store.audit_log import note
from memesift.store.concurrent_writes import require_exclusive
from memesift.store.database import among
from memesift.store.tables import quarantines

QUARANTINES = select(quarantines, quarantines.c.id.label("quarantine_id")).order_by(quarantines.c.id)
ACTIVE = quarantines.c.released_at.is_(None)
BY_A_PERSON = quarantines.c.follows.is_(None)

_AT_ONCE = 10_000  # rows in memory while the index is built
_PICTURES = select(*quarantines.c["id", "created_at", "picture", "pdq", "follows"])
_FROM_ID = _PICTURES.where(quarantines.c.id >= bindparam("first")).order_by(quarantines.c.id).limit(_AT_ONCE)
_ERASE = update(quarantines).values(picture="", pdq=None, signature=None, reason=None)
_ACTIVE_ROW = select(*quarantines.c["picture", "held"]).where(quarantines.c.id == bindparam("id"), ACTIVE)


class _Index:
    """The pictures of all the quarantines in one database, released or not."""

    def __init__(self) -> None:
        self.pictures = HashIndex()
        self.entries: list[tuple[int, str]] = []
        """The quarantine's id and its picture's digest, for each position in `pictures`."""
        self._lock = threading.Lock()
        self._last: Row[Any] | None = None
        self._without_fingerprint: frozenset[int] = frozenset()

    def catch_up(self, connection: Connection) -> bool:
        """Adds the new rows. Returns False if the last row that it read is gone, as after a rollback or a restore."""
        while True:
            last, incomplete = self._last, self._without_fingerprint
            rows = connection.execute(_FROM_ID, {"first": last.id if last else 0}).all()
            if last and not (rows and (rows[0].id, rows[0].created_at) == (last.id, last.created_at)):
                return False
            completed = [row for row in among(connection, _PICTURES, quarantines.c.id, incomplete) if row.pdq]
            with self._lock:  # which is not held while the database is read, as that may hang
                if self._last is last and self._without_fingerprint is incomplete:
                    self._add(completed, rows[1:] if last else rows)
                    if len(rows) < _AT_ONCE:
                        return True

    def _add(self, completed: Sequence[Row[Any]], new: Sequence[Row[Any]]) -> None:
        if rows := [*completed, *new]:
            self.entries += [(row.id, row.picture) for row in rows]
            self.pictures.add((row.picture, None if row.follows else row.pdq) for row in rows)
            lacking = {row.id for row in new if row.picture and not (row.pdq or row.follows)}
            self._without_fingerprint = self._without_fingerprint - {row.id for row in completed} | lacking
            self._last = new[-1] if new else self._last


_indexes = WeakKeyDictionary[Engine, _Index]()


def quarantined(database: Connection | Engine, *, with_held: bool = True) -> HashIndex:
    """Returns the pictures that are in quarantine, by default with those that are held for an admin.

    It knows the altered copies among stored memes only. Given a connection, use the result before closing that.
    """

    def connect() -> AbstractContextManager[Connection]:
        return database.connect() if isinstance(database, Engine) else nullcontext(database)

    with connect() as connection:
        index = _indexes.get(database.engine) or _Index()
        while not index.catch_up(connection):
            index = _Index()
        _indexes[database.engine] = index

    @cache
    def is_active(position: int) -> bool:
        quarantine_id, digest = index.entries[position]
        with connect() as connection:
            row = connection.execute(_ACTIVE_ROW, {"id": quarantine_id}).first()
        return row is not None and row.picture == digest and (with_held or not row.held)

    return index.pictures.filtered(is_active)


def quarantine_check(connection: Connection) -> Callable[[Meme], Match | None]:
    """Returns a function that says "certain" of a meme in quarantine, and "likely" of one that is held for an admin."""
    hidden = quarantined(connection)

    def check(meme: Meme) -> Match | None:
        if not hidden.matches(meme):
            return None
        return "certain" if quarantined(connection, with_held=False).matches(meme) else "likely"

    return check


def add(connection: Connection, picture: Picture, who: str, reason: str | None) -> Row[Any]:
    """Returns the active quarantine of this exact picture, which it adds if there is none."""
    same = QUARANTINES.where(quarantines.c.picture == picture.digest, ACTIVE, BY_A_PERSON)
    if row := connection.execute(same).first():
        return row
    columns = {"picture": picture.digest, "pdq": picture.fingerprint, "who": who, "reason": reason}
    connection.execute(insert(quarantines).values(created_at=datetime.now(UTC), **columns))
    set_missing_signature(connection, picture)
    row = connection.execute(same).one()
    note(connection, "quarantine.added", quarantine=row.id, who=who)
    return row


def release(connection: Connection, quarantine_id: int, who: str) -> None:
    """Ends a quarantine. Those of its altered copies end too, and lose their pictures' hashes."""
    end = update(quarantines).where(ACTIVE).values(released_at=datetime.now(UTC), released_by=who)
    if connection.execute(end.where(quarantines.c.id == quarantine_id)).rowcount:
        connection.execute(end.where(quarantines.c.follows == quarantine_id))
        connection.execute(_ERASE.where(quarantines.c.follows == quarantine_id))
        note(connection, "quarantine.released", quarantine=quarantine_id, who=who)


def set_missing_fingerprint(connection: Connection, digest: str, fingerprint: bytes | None) -> None:
    lacking = update(quarantines).where(quarantines.c.picture == digest, quarantines.c.pdq.is_(None))
    connection.execute(lacking.values(pdq=fingerprint))


def set_missing_signature(connection: Connection, picture: Picture) -> None:
    """Gives its signature to a person's quarantine of this picture. Its earlier copies must then be looked for."""
    its = quarantines.c.picture == picture.digest, quarantines.c.signature.is_(None), ACTIVE, BY_A_PERSON
    if picture.signature and connection.scalar(select(exists().where(*its))):
        require_exclusive(connection)
        serial = connection.execute(select(func.coalesce(func.max(quarantines.c.serial), 0))).scalar_one() + 1
        columns = {"signature": picture.signature, "serial": serial, "is_scanned": False}
        connection.execute(update(quarantines).where(*its).values(columns))


def erase_picture(connection: Connection, digest: str) -> None:
    """Removes the picture's hashes and the reason from its quarantines, which must all have been released."""
    connection.execute(_ERASE.where(quarantines.c.picture == digest))
