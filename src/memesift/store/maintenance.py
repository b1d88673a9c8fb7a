"""Measures the database, copies it, and removes the bytes of deleted rows from its files."""

import time
from pathlib import Path

from sqlalchemy import Connection, Engine

from memesift.store.copying import copy_rows
from memesift.store.database import open_database, writing
from memesift.store.tables import metadata

_TRIES = 50
_WAIT_FOR_READERS = 100  # milliseconds a try, during which no verdict can be written


class SqliteMaintenance:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def in_use(self) -> int:
        """Returns the bytes in use. The file is larger by its free pages, which new rows fill before it grows."""
        with self._engine.connect() as connection:
            pages = _pragma(connection, "page_count") - _pragma(connection, "freelist_count")
            return pages * _pragma(connection, "page_size")

    def copy_to(self, path: Path) -> None:
        """Writes a consistent copy of the database. No writer waits for it."""
        with self._engine.connect() as connection:
            connection.exec_driver_sql("VACUUM INTO ?", (str(path),))

    def rewrite(self) -> None:
        """Runs VACUUM. `secure_delete` overwrites a deleted row, but not the stale copies of it on other pages."""
        with writing(self._engine) as connection:  # the index keeps what was deleted until its parts are merged
            connection.exec_driver_sql("INSERT INTO trigrams(trigrams) VALUES ('optimize')")
        with self._engine.connect() as connection:
            connection.exec_driver_sql("VACUUM")

    def empty_the_log(self, tries: int = _TRIES) -> bool:
        """Empties the write-ahead log, which holds old pages. Returns False if a reader still needs them."""
        with self._engine.connect() as connection:
            patience = _pragma(connection, "busy_timeout")
            _pragma(connection, f"busy_timeout = {_WAIT_FOR_READERS}")
            try:
                for _ in range(tries):
                    _pragma(connection, "wal_checkpoint(PASSIVE)")  # does the copying with no writer held up
                    if not _pragma(connection, "wal_checkpoint(TRUNCATE)"):
                        return True
                    time.sleep(2 * _WAIT_FOR_READERS / 1000)
                return False
            finally:
                _pragma(connection, f"busy_timeout = {patience}")


class PostgresMaintenance:
    """PostgreSQL's operator manages its disk and its log, so this reports 0 bytes and empties no log."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def in_use(self) -> int:
        return 0

    def copy_to(self, path: Path) -> None:
        copy = open_database(path, patience=0)
        with self._engine.connect() as source, writing(copy) as target:
            copy_rows(source.execution_options(isolation_level="REPEATABLE READ"), target)
        copy.dispose()

    def rewrite(self) -> None:
        with self._engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
            connection.exec_driver_sql(f"VACUUM FULL {', '.join(metadata.tables)}")

    def empty_the_log(self, tries: int = _TRIES) -> bool:
        return True


def _pragma(connection: Connection, pragma: str) -> int:
    return int(connection.exec_driver_sql(f"PRAGMA {pragma}").scalar_one())
