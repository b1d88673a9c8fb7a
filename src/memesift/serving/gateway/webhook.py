"""Sends the home's events to the operator's URL, signed as Standard Webhooks specifies."""

import asyncio
import logging
import random
from datetime import UTC, datetime, timedelta

import httpx
from standardwebhooks import Webhook

from memesift import __version__
from memesift.schema.errors import MemesiftError
from memesift.store.events import Events, Unsent

log = logging.getLogger(__name__)

_AT_ONCE = 16
_LOOK_EVERY, _TIMEOUT = 0.5, 20  # seconds
_FIRST_WAIT, _LONGEST_WAIT = timedelta(seconds=2), timedelta(hours=1)


class Courier:
    def __init__(self, events: Events, url: str, secret: str) -> None:
        self._events = events
        self._url = url
        self._signer = Webhook(secret)

    async def run(self) -> None:
        """Until cancelled. An event that was on its way then is sent again later."""
        async with httpx.AsyncClient(headers={"User-Agent": f"memesift/{__version__}"}, timeout=None) as client:
            while True:
                try:
                    busy = await self.send_what_is_due(client)
                except Exception as error:  # whatever went wrong, the events are still in the store
                    log.error("The webhook is held up. %s", error, exc_info=not isinstance(error, MemesiftError))
                    await asyncio.sleep(10 * _LOOK_EVERY)
                else:
                    await asyncio.sleep(0 if busy else _LOOK_EVERY)

    async def send_what_is_due(self, client: httpx.AsyncClient) -> bool:
        """Whether any arrived."""
        await asyncio.to_thread(self._events.expire)
        due = await asyncio.to_thread(self._events.claim, _AT_ONCE)
        faults = await asyncio.gather(*(self._send(client, event) for event in due))
        for event, fault in zip(due, faults, strict=True):
            if fault:
                await asyncio.to_thread(self._events.failed, event, wait_after(event.failures))
            else:
                await asyncio.to_thread(self._events.sent, event)
        if failed := [fault for fault in faults if fault]:
            log.warning("The webhook did not take %d events, which will be sent again: %s", len(failed), failed[0])
        return len(failed) < len(due)

    async def _send(self, client: httpx.AsyncClient, event: Unsent) -> str | None:
        """Returns the fault, which never holds the URL, as that may hold a token."""
        now = datetime.now(UTC)
        headers = {
            "Content-Type": "application/json",
            "webhook-id": event.message_id,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": self._signer.sign(event.message_id, now, event.body),
        }
        try:
            async with asyncio.timeout(_TIMEOUT):
                response = await client.post(self._url, content=event.body, headers=headers)
        except (httpx.HTTPError, TimeoutError) as error:
            return type(error).__name__
        return None if response.is_success else f"status {response.status_code}"


def wait_after(failures: int) -> timedelta:
    """Spread out, so that a receiver that comes back is not met by all at once."""
    return min(_FIRST_WAIT * (1 << min(2 * failures, 20)), _LONGEST_WAIT) * random.uniform(0.5, 1)
