"""Sends the home's events to the operator's URL, signed as Standard Webhooks specifies."""

import asyncio
import logging
import random
from datetime import UTC, datetime, timedelta

import httpx
from standardwebhooks import Webhook

from memesift import __version__
from memesift.schema.errors import MemesiftError
from memesift.store.database import PAUSE
from memesift.store.outbox import Outbox, Unsent

log = logging.getLogger(__name__)

# The events of one cause, such as a label on a viral meme, get fewer slots, so that they cannot delay all others.
_MAX_IN_FLIGHT, _MAX_BULK_IN_FLIGHT = 32, 16
_POLL_INTERVAL, _TIMEOUT = 0.5, 20  # seconds
_FIRST_DELAY, _MAX_DELAY = timedelta(seconds=2), timedelta(hours=1)


class WebhookSender:
    def __init__(self, events: Outbox, url: str, secret: str) -> None:
        self._events = events
        self._url = url
        self._signer = Webhook(secret)
        self._sending: dict[asyncio.Task[str | None], Unsent] = {}

    async def run(self) -> None:
        """Runs until it is cancelled. An event that was in flight at that moment is sent again later."""
        headers = {"User-Agent": f"memesift/{__version__}"}
        async with httpx.AsyncClient(headers=headers, timeout=None) as client:
            try:
                while True:
                    try:
                        await self._send_due_events(client)
                    except Exception as error:  # whatever went wrong, the events are still in the store
                        log.error("The webhook is held up. %s", error, exc_info=not isinstance(error, MemesiftError))
                        await asyncio.sleep(10 * _POLL_INTERVAL)
            finally:
                for task in self._sending:
                    task.cancel()

    async def _send_due_events(self, client: httpx.AsyncClient) -> None:
        """Starts sending as many events as the limits allow, and records the outcome of those that have finished."""
        busy = len(self._sending)
        for event in await asyncio.to_thread(self._events.claim, _MAX_IN_FLIGHT - busy, _MAX_BULK_IN_FLIGHT - busy):
            self._sending[asyncio.create_task(self._send(client, event))] = event
        if not self._sending:
            await asyncio.sleep(_POLL_INTERVAL)
            return
        await asyncio.wait(self._sending, timeout=_POLL_INTERVAL, return_when=asyncio.FIRST_COMPLETED)
        await asyncio.sleep(PAUSE)  # lets more replies arrive, and other writers take the write lock
        replies = [(self._sending.pop(task), task.result()) for task in list(self._sending) if task.done()]
        if delivered := [event for event, failure in replies if not failure]:
            await asyncio.to_thread(self._events.sent, *delivered)
        if failed := [(event, failure) for event, failure in replies if failure]:
            log.warning("The webhook did not take %d events, which will be sent again: %s", len(failed), failed[0][1])
            for event, _ in failed:
                await asyncio.to_thread(self._events.failed, event, retry_delay(event.failures))
            await asyncio.sleep(0 if delivered else _POLL_INTERVAL)

    async def _send(self, client: httpx.AsyncClient, event: Unsent) -> str | None:
        """Returns None if the event was delivered, or else the reason. That omits the URL, which may hold a token."""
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


def retry_delay(failures: int) -> timedelta:
    """Returns an exponential delay with jitter, so that a receiver that recovers does not get every event at once."""
    return min(_FIRST_DELAY * (1 << min(2 * failures, 20)), _MAX_DELAY) * random.uniform(0.5, 1)
