"""How much may come in: a rate for each key, and the bytes of all requests at once."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from memesift.schema import limits
from memesift.schema.errors import OverloadedError, RateLimitedError


class Rate:
    """A bucket that holds a minute's worth, and fills evenly. Times are in seconds."""

    def __init__(self, per_minute: int) -> None:
        self._per_minute = per_minute
        self._left = float(per_minute)
        self._as_of = -math.inf

    def admit(self, now: float) -> None:
        self._left = min(self._left + (now - self._as_of) * self._per_minute / 60, self._per_minute)
        self._as_of = now
        if self._left < 1:
            raise RateLimitedError(self._per_minute, math.ceil((1 - self._left) * 60 / self._per_minute))
        self._left -= 1

    def charge(self, more: int) -> None:
        """For a request that was admitted. It may leave a debt, so that no batch is too large ever to pass."""
        self._left -= more


class Room:
    """The memory for requests, from their first byte to their reply."""

    def __init__(self) -> None:
        self._free = limits.BYTES_IN_FLIGHT

    def check(self, size: int) -> None:
        if size > self._free:
            most = limits.BYTES_IN_FLIGHT // limits.MEGABYTE
            raise OverloadedError(f"The service holds {most} MB of requests at most, and is full. Try again shortly.")

    @contextmanager
    def lent(self) -> Iterator[Callable[[int], None]]:
        """Gives a function that takes bytes, which all come back when the block ends."""
        taken = 0

        def take(size: int) -> None:
            nonlocal taken
            self.check(size)
            self._free -= size
            taken += size

        try:
            yield take
        finally:
            self._free += taken
