"""Limits the request rate of each key, and the total bytes of all requests in flight."""

import asyncio
import logging
import math
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from sqlalchemy import Engine

from memesift.schema import limits
from memesift.schema.errors import MemesiftError, OverloadedError, RateLimitedError
from memesift.store.rate_limits import Usage, add_usage

log = logging.getLogger(__name__)

SHARE_EVERY = 0.5  # seconds


class TokenBucket:
    """Holds a minute's worth of requests, and refills evenly. Times are in seconds."""

    def __init__(self, per_minute: int) -> None:
        self._per_minute = per_minute
        self._tokens = float(per_minute)
        self._updated_at = -math.inf
        self._unreported = 0

    def admit(self, now: float) -> None:
        """Takes one token, or raises RateLimitedError."""
        self._tokens = min(self._tokens + (now - self._updated_at) * self._per_minute / 60, self._per_minute)
        self._updated_at = now
        if self._tokens < 1:
            raise RateLimitedError(self._per_minute, math.ceil((1 - self._tokens) * 60 / self._per_minute))
        self.charge(1)

    def charge(self, tokens: int) -> None:
        """Takes more tokens for an admitted request. The balance may go negative, so that any batch can pass."""
        self._tokens -= tokens
        self._unreported += tokens

    def report(self) -> Usage:
        """Returns the tokens that have been taken since the last report."""
        taken, self._unreported = self._unreported, 0
        return Usage(taken, self._per_minute)

    def correct(self, used: float, now: float) -> None:
        """Sets the balance from what all replicas have `used`, which includes this one's last report."""
        self._tokens, self._updated_at = self._per_minute - used - self._unreported, now


class RateLimits:
    """The keys' token buckets. Requests use this replica's copies, which are corrected through the database.

    Replicas may spend the same tokens between two corrections. That leaves the bucket in debt, which is refilled first.
    """

    def __init__(self, engine: Engine, clock: Callable[[], float] = time.monotonic) -> None:
        self._engine = engine
        self._clock = clock
        self._buckets: dict[str, TokenBucket] = {}
        self._writer = ThreadPoolExecutor(1)  # the event loop's threads may all be waiting to write
        self._is_alone = False

    def of(self, key_id: str, per_minute: int) -> TokenBucket:
        if key_id not in self._buckets:
            self._buckets[key_id] = TokenBucket(per_minute)
        return self._buckets[key_id]

    async def share_periodically(self) -> None:
        while True:
            await self.share()
            await asyncio.sleep(SHARE_EVERY)

    async def share(self) -> None:
        """Reports this replica's new requests, and takes the other replicas' from its buckets.

        A report that fails is dropped. Otherwise all the requests of an outage would be charged at once when it ends.
        """
        new = {key: usage for key, bucket in self._buckets.items() if (usage := bucket.report()).requests}
        try:
            totals = await asyncio.get_running_loop().run_in_executor(self._writer, add_usage, self._engine, new)
        except Exception as error:  # on any failure, this replica's own counts still limit each key
            if not self._is_alone:
                is_unexpected = not isinstance(error, MemesiftError)
                log.warning("For now, this replica counts rate limits by itself. %s", error, exc_info=is_unexpected)
            self._is_alone = True
        else:
            self._is_alone = False
            for key, (used, per_minute) in totals.items():
                self.of(key, per_minute).correct(used, self._clock())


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
