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
from memesift.schema.key import Key
from memesift.store.rate_limits import Usage, add_usage

log = logging.getLogger(__name__)

SHARE_EVERY = 0.5  # seconds
_UNSHARED = 0.05  # of a minute's allowance, which a replica admits before it must share its count
_LONGEST_WAIT = 1  # seconds after which requests go on without the database's answer


class TokenBucket:
    """Holds a minute's worth of requests, and refills evenly. Times are in seconds."""

    def __init__(self, per_minute: int) -> None:
        self._per_minute = per_minute
        self._tokens = float(per_minute)
        self._updated_at = -math.inf
        self.unreported = 0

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
        self.unreported += tokens

    def report(self) -> Usage:
        """Returns the tokens that have been taken since the last report."""
        taken, self.unreported = self.unreported, 0
        return Usage(taken, self._per_minute)

    def correct(self, used: float, now: float) -> None:
        """Sets the balance from what all replicas have `used`, which includes this one's last report."""
        self._tokens, self._updated_at = self._per_minute - used - self.unreported, now


class RateLimits:
    """The keys' token buckets. Requests use this replica's copies, which are corrected through the database.

    Replicas may spend the same tokens between two corrections, so each spends only a few before it waits for the next.
    Any excess leaves the bucket in debt, which is refilled first.
    """

    def __init__(self, engine: Engine, clock: Callable[[], float] = time.monotonic) -> None:
        self._engine = engine
        self._clock = clock
        self._buckets: dict[str, TokenBucket] = {}
        self._writer = ThreadPoolExecutor(1)  # the event loop's threads may all be waiting to write
        self._is_alone = False
        self._exchange: asyncio.Task[None] | None = None
        self._is_late_at = 0.0
        self._being_reported: dict[str, Usage] = {}

    async def admit(self, key: Key) -> None:
        """Takes one of a key's tokens, or raises RateLimitedError."""
        while not self._is_alone and self._unshared(key) >= _UNSHARED * key.per_minute:
            exchange = self._current_exchange()
            if (patience := self._is_late_at - time.monotonic()) <= 0:
                break
            await asyncio.wait([exchange], timeout=patience)
        self._bucket(key.id, key.per_minute).admit(self._clock())

    def charge(self, key: Key, tokens: int) -> None:
        self._bucket(key.id, key.per_minute).charge(tokens)

    async def share_periodically(self) -> None:
        while True:
            await self.share()
            await asyncio.sleep(SHARE_EVERY)

    async def share(self) -> None:
        """Reports this replica's new requests, and takes the other replicas' from its buckets."""
        await self._current_exchange()

    def _bucket(self, key_id: str, per_minute: int) -> TokenBucket:
        if key_id not in self._buckets:
            self._buckets[key_id] = TokenBucket(per_minute)
        return self._buckets[key_id]

    def _unshared(self, key: Key) -> float:
        """Returns how many of a key's requests this replica has admitted that the others may not know of."""
        on_their_way = usage.requests if (usage := self._being_reported.get(key.id)) else 0
        return self._bucket(key.id, key.per_minute).unreported + on_their_way

    def _current_exchange(self) -> asyncio.Task[None]:
        if self._exchange is None or self._exchange.done():
            self._exchange = asyncio.create_task(self._exchange_counts())
            self._is_late_at = time.monotonic() + _LONGEST_WAIT
        return self._exchange

    async def _exchange_counts(self) -> None:
        """A report that fails is dropped, or all the requests of an outage would be charged at once when it ends."""
        new = {key: usage for key, bucket in self._buckets.items() if (usage := bucket.report()).requests}
        self._being_reported = new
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
                self._bucket(key, per_minute).correct(used, self._clock())
        finally:
            self._being_reported = {}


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
