"""Creates webhook events in the background: for the posts of a labelled meme and its copies, and for expired holds."""

import asyncio
import logging
import time
from collections.abc import Callable

from sqlalchemy import Engine

from memesift.review.announcements import Events
from memesift.review.copy_scans import CopyScans
from memesift.review.sweeps import Sweeps
from memesift.schema.errors import MemesiftError
from memesift.store.database import PAUSE

log = logging.getLogger(__name__)

_POLL_INTERVAL, _RETRY_DELAY = 0.5, 5  # seconds


async def run_sweeps(engine: Engine, events: Events) -> None:
    sweeps, scans = Sweeps(engine, events), CopyScans(engine, events)
    await asyncio.gather(_repeat(lambda: sweeps.advance() | events.expire()), _repeat(scans.advance))


async def _repeat(step: Callable[[], bool]) -> None:
    """Takes steps for ever. After one that had work, it waits for as long as that took.

    So a long sweep leaves recording half of the time, and the scans of an import leave the gateway half of its own.
    """
    while True:
        began = time.monotonic()
        try:
            is_busy = await asyncio.to_thread(step)
        except Exception as error:  # whatever went wrong, the work is still recorded in the store
            log.error("Events are held up. %s", error, exc_info=not isinstance(error, MemesiftError))
            await asyncio.sleep(_RETRY_DELAY)
        else:
            pause = min(PAUSE + time.monotonic() - began, _POLL_INTERVAL)
            await asyncio.sleep(pause if is_busy else _POLL_INTERVAL)
