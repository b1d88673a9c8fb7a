"""The `sweeps` table: where to look for posts whose decision a label, an undo or a quarantine may have changed."""

from collections.abc import Iterable, Sequence
from typing import Any

from sqlalchemy import Connection, Row, delete, insert, select

from memesift.store.meme_lookup import Reach
from memesift.store.tables import sweeps


def add(connection: Connection, sweep: str, reaches: Iterable[Reach], is_undo: bool) -> None:
    if rows := [each._asdict() | {"sweep": sweep, "is_undo": is_undo} for each in reaches]:
        connection.execute(insert(sweeps), rows)


def unfinished(connection: Connection) -> set[str]:
    return set(connection.scalars(select(sweeps.c.sweep).distinct()))


def first_rows(connection: Connection, sweep: str, most: int) -> Sequence[Row[Any]]:
    return connection.execute(select(sweeps).where(sweeps.c.sweep == sweep).order_by(sweeps.c.id).limit(most)).all()


def delete_up_to(connection: Connection, last: Row[Any]) -> None:
    """Deletes a row and the earlier rows of its sweep."""
    connection.execute(delete(sweeps).where(sweeps.c.sweep == last.sweep, sweeps.c.id <= last.id))
