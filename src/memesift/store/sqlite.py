"""Connects to the embedded SQLite database, and copies it."""

import shutil
import sqlite3
from contextlib import closing
from functools import partial
from pathlib import Path

from sqlalchemy import URL, Engine, create_engine, event
from sqlalchemy.engine import ExceptionContext
from sqlalchemy.exc import DisconnectionError
from sqlalchemy.pool import ConnectionPoolEntry

from memesift.schema.errors import StoreUnavailableError

DATABASE = "memesift.db"
WRITE = "BEGIN IMMEDIATE"

_ADVICE = {
    sqlite3.SQLITE_BUSY: "Another process is writing to it. Try again.",
    sqlite3.SQLITE_FULL: "Make room on its disk.",
    sqlite3.SQLITE_IOERR: "Its disk is full or failing.",
    sqlite3.SQLITE_CANTOPEN: "It is gone, or may not be read.",
}


def connect(path: Path, patience: float) -> Engine:
    def open_file() -> sqlite3.Connection:
        # By default, SQLite would put an empty database in the place of one that has gone.
        return sqlite3.connect(f"{path.absolute().as_uri()}?mode=rw", patience, check_same_thread=False, uri=True)

    # hide_parameters keeps memes' text out of error messages, and so out of logs.
    # With no cap on connections, a reader never waits behind writers that wait for the lock.
    url = URL.create("sqlite", database=str(path))
    engine = create_engine(url, creator=open_file, hide_parameters=True, max_overflow=-1)
    event.listen(engine, "connect", _configure)
    event.listen(engine, "checkout", partial(_check_same_file, path))
    event.listen(engine, "handle_error", _explain)
    return engine


def copy_read_only(path: Path, to: Path) -> None:
    """Copies a database as it is at one moment, and writes nothing beside it."""
    if Path(f"{path}-shm").exists():  # a service may have it open, and SQLite can take its read lock there
        uri = f"{path.absolute().as_uri()}?mode=ro"
        try:
            with closing(sqlite3.connect(uri, uri=True)) as source, closing(sqlite3.connect(to)) as target:
                source.backup(target)
        except sqlite3.Error as error:
            raise StoreUnavailableError(f"The database {path} cannot be read: {error}.") from None
        return
    changed = path.stat().st_mtime_ns
    shutil.copyfile(path, to)
    if Path(f"{path}-wal").exists():
        shutil.copyfile(f"{path}-wal", f"{to}-wal")
    if path.stat().st_mtime_ns != changed:
        raise StoreUnavailableError("The database changed while it was copied. Try again.")


def _explain(context: ExceptionContext) -> None:
    """Raises StoreUnavailableError for a database that is locked, full, read-only or damaged."""
    error = context.original_exception
    if type(error) in (sqlite3.OperationalError, sqlite3.DatabaseError):
        advice = _ADVICE.get(getattr(error, "sqlite_errorcode", 0) & 0xFF, "Run: memesift doctor")
        raise StoreUnavailableError(f"The database cannot be used: {error}. {advice}")


def _check_same_file(path: Path, _: object, entry: ConnectionPoolEntry, __: object) -> None:
    """Drops a connection to a file that has been deleted or replaced, in which a new label would be lost."""
    try:
        file = path.stat().st_ino
    except OSError as error:
        raise DisconnectionError from error
    if entry.info.setdefault("file", file) != file:
        raise DisconnectionError  # the pool then connects again


def _configure(connection: sqlite3.Connection, _: object) -> None:
    connection.execute("PRAGMA journal_mode = WAL")  # readers and the writer do not wait for each other
    connection.execute("PRAGMA synchronous = FULL")  # a commit outlives a power cut, however SQLite was built
    connection.execute("PRAGMA foreign_keys = ON")
    connection.execute("PRAGMA secure_delete = ON")  # what is deleted is overwritten
