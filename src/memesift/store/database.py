"""Opens a home's database, and brings it up to this release's schema."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

from filelock import FileLock
from sqlalchemy import URL, Column, ColumnElement, Connection, Engine, create_engine, event, inspect
from sqlalchemy.engine import ExceptionContext

from memesift.schema.errors import HomeError

REVISION = "4"
"""That of the last migration."""


def open_database(path: Path, patience: float) -> Engine:
    """A write waits `patience` seconds for another to end."""
    # hide_parameters keeps memes' text out of error messages, and so out of logs.
    engine = create_engine(
        URL.create("sqlite", database=str(path)), connect_args={"timeout": patience}, hide_parameters=True
    )
    event.listen(engine, "connect", _configure)
    event.listen(engine, "handle_error", _explain)
    with FileLock(path.with_suffix(".lock")):
        if _revision(engine) != REVISION:
            _migrate(engine)
    return engine


def _revision(engine: Engine) -> str | None:
    with engine.connect() as connection:
        if not inspect(connection).has_table("alembic_version"):
            return None
        return connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()


def _migrate(engine: Engine) -> None:
    from alembic import command  # slow to import, and seldom needed
    from alembic.config import Config
    from alembic.util import CommandError

    config = Config()
    config.set_main_option("script_location", "memesift.store:migrations")
    try:
        with engine.begin() as connection:
            connection.exec_driver_sql("BEGIN")  # sqlite3 would commit each CREATE by itself, and a kill leave half
            config.attributes["connection"] = connection
            command.upgrade(config, "head")
    except CommandError as error:
        newer = f"{engine.url.database} was written by a newer memesift. Upgrade memesift to open it."
        raise HomeError(newer) from error


@contextmanager
def writing(engine: Engine) -> Iterator[Connection]:
    """A transaction in which what is read stays true until it ends."""
    with engine.begin() as connection:
        connection.exec_driver_sql("BEGIN IMMEDIATE")
        yield connection


def between(column: Column[datetime], since: datetime | None, until: datetime | None) -> list[ColumnElement[bool]]:
    return [*([column >= since] if since else []), *([column < until] if until else [])]


def _explain(context: ExceptionContext) -> None:
    """Locked, full, read-only or damaged: the operator's to mend, unlike a mistake in our SQL."""
    error = context.original_exception
    if type(error) in (sqlite3.OperationalError, sqlite3.DatabaseError) and context.engine:
        raise HomeError(f"The database {context.engine.url.database} cannot be used: {error}.")


def _configure(connection: sqlite3.Connection, _: object) -> None:
    connection.execute("PRAGMA journal_mode = WAL")  # readers and the writer do not wait for each other
    connection.create_function("casefold", 1, str.casefold, deterministic=True)  # SQLite's `lower` knows only ASCII
    connection.execute("PRAGMA foreign_keys = ON")
    connection.execute("PRAGMA secure_delete = ON")  # what is deleted is overwritten
