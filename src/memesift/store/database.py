"""Opens a home's database, and brings it up to this release's schema."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

from filelock import FileLock
from sqlalchemy import Column, ColumnElement, Connection, Delete, Engine, Row, Select, Update, bindparam, inspect

from memesift.schema.errors import HomeError
from memesift.store import postgres, sqlite

REVISION = "15"
"""The revision of the last migration."""

PAUSE = 0.03
"""Seconds between a long job's transactions. A writer that waits for SQLite's lock tries for it about this often."""

_IN_A_QUERY = 500  # a database limits the number of values in one statement

T = TypeVar("T")


def open_database(where: Path | str, patience: float, may_be_new: Callable[[], bool] = lambda: True) -> Engine:
    """Opens an SQLite file or a PostgreSQL URL. A write waits `patience` seconds for another to end."""
    if isinstance(where, str):
        engine = postgres.connect(where, patience)
        if _revision(engine) != REVISION:
            with postgres.Lock(engine, "schema"):
                _migrate(engine, "The database at database_url", _revision(engine), may_be_new)
        return engine
    engine = sqlite.connect(where, patience)
    with FileLock(where.with_suffix(".lock")):
        if not where.exists() and may_be_new():
            where.touch(0o600)
        _migrate(engine, f"The database {where}", _revision(engine) if where.exists() else None, may_be_new)
    return engine


def is_embedded(connection: Connection) -> bool:
    return connection.dialect.name == "sqlite"


def writing(engine: Engine) -> AbstractContextManager[Connection]:
    """Starts a write transaction that is alone among all replicas, so what it reads stays true.

    It waits for the open `concurrent_writes`, and later ones wait for it. PostgreSQL grants the lock in order of
    arrival, so neither kind starves the other.
    """
    return transaction(engine, sqlite.WRITE if engine.dialect.name == "sqlite" else postgres.WRITE)


@contextmanager
def transaction(engine: Engine, locking: str) -> Iterator[Connection]:
    """Yields a transaction whose first statement was `locking`."""
    with engine.begin() as connection:
        connection.exec_driver_sql(locking)
        yield connection


@contextmanager
def snapshot(engine: Engine) -> Iterator[Connection]:
    """Yields a connection on which every query sees the database as it was at one moment."""
    with engine.connect() as connection:
        connection.exec_driver_sql(
            "BEGIN" if is_embedded(connection) else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"
        )
        yield connection


def between(column: Column[datetime], since: datetime | None, until: datetime | None) -> list[ColumnElement[bool]]:
    return [*([column >= since] if since else []), *([column < until] if until else [])]


def among(connection: Connection, query: Select[Any], column: Column[Any], values: Iterable[object]) -> list[Row[Any]]:
    """Returns the rows that have one of the values in `column`, however many values there are."""
    chunks = in_chunks(list(set(values)), _IN_A_QUERY)
    return [row for some in chunks for row in connection.execute(_where_in(query, column), {"some": some}).all()]


def execute_among(
    connection: Connection, statement: Update | Delete, column: Column[Any], values: Iterable[object]
) -> None:
    """Updates or deletes the rows that have one of the values in `column`, however many values there are."""
    for some in in_chunks(list(values), _IN_A_QUERY):
        connection.execute(statement.where(column.in_(some)))


def in_chunks(values: Sequence[T], size: int) -> Iterator[Sequence[T]]:
    return (values[start : start + size] for start in range(0, len(values), size))


@lru_cache(maxsize=128)
def _where_in(query: Select[Any], column: Column[Any]) -> Select[Any]:
    # Building a statement takes SQLAlchemy longer than running it, and some of these run for every batch.
    return query.where(column.in_(bindparam("some", expanding=True)))


def _revision(engine: Engine) -> str | None:
    with engine.connect() as connection:
        if not inspect(connection).has_table("alembic_version"):
            return None
        return connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()


def _migrate(engine: Engine, name: str, revision: str | None, may_be_new: Callable[[], bool]) -> None:
    if revision == REVISION:
        return
    if revision is None and not may_be_new():
        raise HomeError(
            f"{name} is missing or empty, though the home has archives, and people's labels were in it. "
            "Check database_url. Restore it from a backup if it is lost. "
            "To start afresh without them, move the home's model_store folder away."
        )

    from alembic import command  # slow to import, and seldom needed
    from alembic.config import Config
    from alembic.util import CommandError

    config = Config()
    config.set_main_option("script_location", "memesift.store:migrations")
    try:
        with engine.begin() as connection:
            # sqlite3 would commit each CREATE by itself, and a kill would leave half done. Replicas may be writing.
            connection.exec_driver_sql("BEGIN" if is_embedded(connection) else postgres.WRITE)
            config.attributes["connection"] = connection
            command.upgrade(config, "head")
    except CommandError as error:
        raise HomeError(f"{name} was written by a newer memesift. Upgrade memesift to open it.") from error
