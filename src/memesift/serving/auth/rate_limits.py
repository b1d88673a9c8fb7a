"""Limits the request rate of each key, and the total bytes of all requests in flight."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from memesift.schema import limits
from memesift.schema.errors import OverloadedError, RateLimitedError


class TokenBucket:
    """Holds a minute's worth of requests, and refills evenly. Times are in seconds."""

    def __init__(self, per_minute: int) -> None:
        self._per_minute = per_minute
        self._tokens = float(per_minute)
        self._updated_at = -math.inf

    def admit(self, now: float) -> None:
        """Takes one token, or raises RateLimitedError."""
        self._tokens = min(self._tokens + (now - self._updated_at) * self._per_minute / 60, self._per_minute)
        self._updated_at = now
        if self._tokens < 1:
            raise RateLimitedError(self._per_minute, math.ceil((1 - self._tokens) * 60 / self._per_minute))
        self._tokens -= 1

    def charge(self, tokens: int) -> None:
        """Takes more tokens for an admitted request. The balance may go negative, so that any batch can pass."""
        self._tokens -= tokens


class MemoryBudget:
    """Limits the bytes that all requests hold, from each one's first byte until its reply."""

    def __init__(self) -> None:
        self._free = limits.BYTES_IN_FLIGHT

    def check(self, size: int) -> None:
        if size > self._free:
            most = limits.BYTES_IN_FLIGHT // limits.MEGABYTE
            raise OverloadedError(f"The service holds {most} MB of requests at most, and is full. Try again shortly.")

    @contextmanager
    def reservation(self) -> Iterator[Callable[[int], None]]:
        """Yields a function that reserves bytes. They are all released when the block ends."""
        reserved = 0

        def reserve(size: int) -> None:
            nonlocal reserved
            self.check(size)
            self._free -= size
            reserved += size

        try:
            yield reserve
        finally:
            self._free += reserved
