"""Sends the home's events to the operator's URL, signed as Standard Webhooks specifies."""

import asyncio
import logging
import random
from datetime import UTC, datetime, timedelta

import httpx
from standardwebhooks import Webhook

from memesift import __version__
from memesift.review.outbox import Outbox, Unsent
from memesift.schema.errors import MemesiftError
from memesift.store.database import PAUSE

log = logging.getLogger(__name__)

_AT_ONCE, _BULK_AT_ONCE = 32, 16  # so that the slow replies of one cause leave room for the events of others
_LOOK_EVERY, _TIMEOUT = 0.5, 20  # seconds
_FIRST_WAIT, _LONGEST_WAIT = timedelta(seconds=2), timedelta(hours=1)


class WebhookSender:
    def __init__(self, events: Outbox, url: str, secret: str) -> None:
        self._events = events
        self._url = url
        self._signer = Webhook(secret)
        self._sending: dict[asyncio.Task[str | None], Unsent] = {}

    async def run(self) -> None:
        """Runs until it is cancelled. An event that was on its way then is sent again later."""
        headers = {"User-Agent": f"memesift/{__version__}"}
        async with httpx.AsyncClient(headers=headers, timeout=None) as client:
            try:
                while True:
                    try:
                        await self._take_a_turn(client)
                    except Exception as error:  # whatever went wrong, the events are still in the store
                        log.error("The webhook is held up. %s", error, exc_info=not isinstance(error, MemesiftError))
                        await asyncio.sleep(10 * _LOOK_EVERY)
            finally:
                for task in self._sending:
                    task.cancel()

    async def _take_a_turn(self, client: httpx.AsyncClient) -> None:
        """Starts the events that there is room for, and records the replies that have come. It waits for no other."""
        busy = len(self._sending)
        for event in await asyncio.to_thread(self._events.claim, _AT_ONCE - busy, _BULK_AT_ONCE - busy):
            self._sending[asyncio.create_task(self._send(client, event))] = event
        if not self._sending:
            await asyncio.sleep(_LOOK_EVERY)
            return
        await asyncio.wait(self._sending, timeout=_LOOK_EVERY, return_when=asyncio.FIRST_COMPLETED)
        await asyncio.sleep(PAUSE)  # more replies come meanwhile, and other writers get their turn
        replies = [(self._sending.pop(task), task.result()) for task in list(self._sending) if task.done()]
        if delivered := [event for event, fault in replies if not fault]:
            await asyncio.to_thread(self._events.sent, *delivered)
        if failed := [(event, fault) for event, fault in replies if fault]:
            log.warning("The webhook did not take %d events, which will be sent again: %s", len(failed), failed[0][1])
            for event, _ in failed:
                await asyncio.to_thread(self._events.failed, event, wait_after(event.failures))
            await asyncio.sleep(0 if delivered else _LOOK_EVERY)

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
