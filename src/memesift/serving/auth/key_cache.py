"""Holds the keys and sessions in memory, so that checking one does not query the database."""

import asyncio
import logging
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

from memesift.schema.errors import MemesiftError, UnauthenticatedError
from memesift.schema.key import Key
from memesift.serving.auth.callers import Caller
from memesift.serving.auth.rate_limits import RateLimits
from memesift.store.keys import Keys, digest

log = logging.getLogger(__name__)

_POLL_INTERVAL = 0.5  # seconds
_REFRESH_TIMEOUT = 2  # seconds that a request waits for a refresh


class KeyCache:
    def __init__(self, keys: Keys, rate_limits: RateLimits) -> None:
        self._keys = keys
        self._credentials = keys.credentials()
        self._rate_limits = rate_limits
        self._reader = ThreadPoolExecutor(1)  # the event loop's threads may all be waiting to write
        self._read_task: asyncio.Task[None] | None = None
        self._unreadable = False

    @property
    def required(self) -> bool:
        """Whether callers need a key. Once true it stays true, whatever happens to the database."""
        return self._credentials.required

    async def identify(self, authorization: str | None, session: str | None = None) -> Caller | None:
        """Returns the caller with this key or session, or None while no key is required."""
        if not self.required:
            return None
        if not (authorization or session):
            raise UnauthenticatedError("This needs an API key, sent as `Authorization: Bearer KEY`.")
        if (caller := self._find(authorization, session)) is None:
            await self.refresh()  # the key may have been created a moment ago
            caller = self._find(authorization, session)
        if caller:
            return caller
        if authorization:
            raise UnauthenticatedError("The API key is wrong or revoked. Send it as `Authorization: Bearer KEY`.")
        raise UnauthenticatedError("The session has ended. Sign in again.")

    async def refresh_periodically(self) -> None:
        """Refreshes the cache periodically, until it is cancelled."""
        while True:
            await asyncio.sleep(_POLL_INTERVAL)
            await self.refresh()

    async def refresh(self) -> None:
        """Waits for a read of the database that began after this call. Concurrent calls share one read."""
        if self._read_task and not self._read_task.done():
            await asyncio.wait([self._read_task], timeout=_REFRESH_TIMEOUT)
        if self._read_task is None or self._read_task.done():
            self._read_task = asyncio.create_task(self._read())
        await asyncio.wait([self._read_task], timeout=_REFRESH_TIMEOUT)

    async def _read(self) -> None:
        try:
            found = await asyncio.get_running_loop().run_in_executor(self._reader, self._keys.credentials)
        except Exception as error:  # on any failure, the keys that were last read stay valid
            if not self._unreadable:
                is_unexpected = not isinstance(error, MemesiftError)
                log.error("The keys cannot be read, so those last read stand. %s", error, exc_info=is_unexpected)
            self._unreadable = True
        else:
            self._credentials, self._unreadable = found._replace(required=found.required or self.required), False

    def _find(self, authorization: str | None, session: str | None) -> Caller | None:
        if authorization:
            scheme, _, secret = authorization.partition(" ")
            key = self._credentials.keys.get(digest(secret.strip())) if scheme.lower() == "bearer" else None
            return self._caller(key) if key else None
        found = self._credentials.sessions.get(digest(session or ""))
        if found and found.expires_at > datetime.now(UTC):
            return self._caller(found.key, session)
        return None

    def _caller(self, key: Key, session: str | None = None) -> Caller:
        return Caller(key, self._rate_limits, session)
