"""The database as a file: how much of it is in use, copying it, and ridding it of what was deleted."""

import time
from pathlib import Path

from sqlalchemy import Connection, Engine

_TRIES = 50
_WAIT_FOR_READERS = 100  # milliseconds a try, during which no verdict can be written


class Space:
    def __init__(self, engine: Engine, path: Path) -> None:
        self._engine = engine
        self.path = path

    def in_use(self) -> int:
        """Bytes. The file is larger by its free pages, which new rows fill before it grows."""
        with self._engine.connect() as connection:
            pages = _pragma(connection, "page_count") - _pragma(connection, "freelist_count")
            return pages * _pragma(connection, "page_size")

    def copy_to(self, path: Path) -> None:
        """As it is at one moment. No writer waits for this."""
        with self._engine.connect() as connection:
            connection.exec_driver_sql("VACUUM INTO ?", (str(path),))

    def rewrite(self) -> None:
        """A deleted row is overwritten, but a page that it was once moved out of may still hold its bytes."""
        with self._engine.connect() as connection:
            connection.exec_driver_sql("VACUUM")

    def empty_the_log(self, tries: int = _TRIES) -> bool:
        """The write-ahead log holds pages as they were. False if a reader still needs them."""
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


def _pragma(connection: Connection, pragma: str) -> int:
    return int(connection.exec_driver_sql(f"PRAGMA {pragma}").scalar_one())
