"""Opens a home's database, and brings it up to this release's schema."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import partial
from pathlib import Path

from filelock import FileLock
from sqlalchemy import URL, Column, ColumnElement, Connection, Engine, create_engine, event, inspect
from sqlalchemy.engine import ExceptionContext
from sqlalchemy.exc import DisconnectionError
from sqlalchemy.pool import ConnectionPoolEntry

from memesift.schema.errors import HomeError, StoreUnavailableError

REVISION = "4"
"""That of the last migration."""

_ADVICE = {
    sqlite3.SQLITE_BUSY: "Another process is writing to it. Try again.",
    sqlite3.SQLITE_FULL: "Make room on its disk.",
    sqlite3.SQLITE_IOERR: "Its disk is full or failing.",
    sqlite3.SQLITE_CANTOPEN: "It is gone, or may not be read.",
}


def open_database(path: Path, patience: float, *, may_be_new: bool = True) -> Engine:
    """A write waits `patience` seconds for another to end."""

    def connect() -> sqlite3.Connection:
        # By default, SQLite would put an empty database in the place of one that has gone.
        return sqlite3.connect(f"{path.absolute().as_uri()}?mode=rw", patience, check_same_thread=False, uri=True)

    # hide_parameters keeps memes' text out of error messages, and so out of logs.
    # With no cap on connections, a reader never waits behind writers that wait for the lock.
    url = URL.create("sqlite", database=str(path))
    engine = create_engine(url, creator=connect, hide_parameters=True, max_overflow=-1)
    event.listen(engine, "connect", _configure)
    event.listen(engine, "checkout", partial(_check_same_file, path))
    event.listen(engine, "handle_error", _explain)
    with FileLock(path.with_suffix(".lock")):
        if may_be_new and not path.exists():
            path.touch()
        revision = _revision(engine) if path.exists() else None
        if revision is None and not may_be_new:
            raise HomeError(
                f"The database {path} is missing or empty, and people's labels were in it. Restore it from a backup. "
                "To start afresh without them, move the home's model_store folder away."
            )
        if revision != REVISION:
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
    try:
        with engine.begin() as connection:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection
    except OSError as error:  # of the files that are put before the rows that name them
        raise StoreUnavailableError(f"The home cannot be written to: {error.strerror}.") from error


def between(column: Column[datetime], since: datetime | None, until: datetime | None) -> list[ColumnElement[bool]]:
    return [*([column >= since] if since else []), *([column < until] if until else [])]


def _explain(context: ExceptionContext) -> None:
    """Locked, full, read-only or damaged: the operator's to mend, unlike a mistake in our SQL."""
    error = context.original_exception
    if type(error) in (sqlite3.OperationalError, sqlite3.DatabaseError):
        advice = _ADVICE.get(getattr(error, "sqlite_errorcode", 0) & 0xFF, "Run: memesift doctor")
        raise StoreUnavailableError(f"The database cannot be used: {error}. {advice}")


def _check_same_file(path: Path, _: object, entry: ConnectionPoolEntry, __: object) -> None:
    """An open connection goes on in a file that was deleted or replaced, where a new label would be lost."""
    try:
        file = path.stat().st_ino
    except OSError as error:
        raise DisconnectionError from error
    if entry.info.setdefault("file", file) != file:
        raise DisconnectionError  # the pool then connects again


def _configure(connection: sqlite3.Connection, _: object) -> None:
    connection.execute("PRAGMA journal_mode = WAL")  # readers and the writer do not wait for each other
    connection.execute("PRAGMA synchronous = FULL")  # a commit outlives a power cut, however SQLite was built
    connection.create_function("casefold", 1, str.casefold, deterministic=True)  # SQLite's `lower` knows only ASCII
    connection.execute("PRAGMA foreign_keys = ON")
    connection.execute("PRAGMA secure_delete = ON")  # what is deleted is overwritten
