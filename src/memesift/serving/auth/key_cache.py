"""The home's keys and sessions, held in memory so that checking one does not touch the database."""

import asyncio
import logging
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

from memesift.schema.errors import MemesiftError, UnauthenticatedError
from memesift.schema.key import Key
from memesift.serving.auth.callers import Caller
from memesift.serving.auth.rate_limits import Rate
from memesift.store.keys import Keys, digest

log = logging.getLogger(__name__)

_LOOK_EVERY = 0.5  # seconds
_PATIENCE = 2  # seconds for which a request waits for a reading


class KeyCache:
    def __init__(self, keys: Keys) -> None:
        self._keys = keys
        self._known = keys.credentials()
        self._rates: dict[str, Rate] = {}
        self._reader = ThreadPoolExecutor(1)  # the loop's own threads may all be waiting to write
        self._reading: asyncio.Task[None] | None = None
        self._unreadable = False

    @property
    def required(self) -> bool:
        """Once true it stays so, whatever becomes of the database."""
        return self._known.required

    async def identify(self, authorization: str | None, session: str | None = None) -> Caller | None:
        """None while no key is required."""
        if not self.required:
            return None
        if not (authorization or session):
            raise UnauthenticatedError("This needs an API key, sent as `Authorization: Bearer KEY`.")
        if (caller := self._find(authorization, session)) is None:
            await self.catch_up()  # it may have been made a moment ago
            caller = self._find(authorization, session)
        if caller:
            return caller
        if authorization:
            raise UnauthenticatedError("The API key is wrong or revoked. Send it as `Authorization: Bearer KEY`.")
        raise UnauthenticatedError("The session has ended. Sign in again.")

    async def follow(self) -> None:
        """Until cancelled."""
        while True:
            await asyncio.sleep(_LOOK_EVERY)
            await self.catch_up()

    async def catch_up(self) -> None:
        """Waits for a reading that began after this call. All who ask meanwhile share it."""
        if self._reading and not self._reading.done():
            await asyncio.wait([self._reading], timeout=_PATIENCE)
        if self._reading is None or self._reading.done():
            self._reading = asyncio.create_task(self._read())
        await asyncio.wait([self._reading], timeout=_PATIENCE)

    async def _read(self) -> None:
        try:
            found = await asyncio.get_running_loop().run_in_executor(self._reader, self._keys.credentials)
        except Exception as error:  # whatever the store's trouble, no more and no fewer are let in than before
            if not self._unreadable:
                unforeseen = not isinstance(error, MemesiftError)
                log.error("The keys cannot be read, so those last read stand. %s", error, exc_info=unforeseen)
            self._unreadable = True
        else:
            self._known, self._unreadable = found._replace(required=found.required or self.required), False

    def _find(self, authorization: str | None, session: str | None) -> Caller | None:
        if authorization:
            scheme, _, secret = authorization.partition(" ")
            key = self._known.keys.get(digest(secret.strip())) if scheme.lower() == "bearer" else None
            return Caller(key, self._rate(key)) if key else None
        found = self._known.sessions.get(digest(session or ""))
        if found and found.expires_at > datetime.now(UTC):
            return Caller(found.key, self._rate(found.key), session)
        return None

    def _rate(self, key: Key) -> Rate:
        if key.id not in self._rates:
            self._rates[key.id] = Rate(key.per_minute)
        return self._rates[key.id]
