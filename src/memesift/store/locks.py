"""Locks across processes. A lock is released when the process that holds it ends."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from memesift.schema.errors import HomeError
from memesift.store import postgres

log = logging.getLogger(__name__)


class LocalLock:
    def __init__(self, path: Path) -> None:
        self._file = FileLock(path)
        self.acquire, self.release = self._file.acquire, self._file.release

    def try_to_acquire(self) -> bool:
        with suppress(Timeout):
            return bool(self._file.acquire(blocking=False))
        return False


@contextmanager
def holding(lock: LocalLock | postgres.Lock, busy: str | None) -> Iterator[None]:
    try:
        if not lock.try_to_acquire():
            if busy:
                raise HomeError(busy)
            log.info("Waiting for other work on this home to end.")
            lock.acquire()
        yield
    finally:
        lock.release()
