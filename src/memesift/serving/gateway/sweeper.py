"""Creates webhook events in the background: for the many posts of a labelled meme, and for posts held too long."""

import asyncio
import logging

from sqlalchemy import Engine

from memesift.review.announcements import Events
from memesift.review.sweeps import Sweeps
from memesift.schema.errors import MemesiftError
from memesift.store.database import PAUSE

log = logging.getLogger(__name__)

_POLL_INTERVAL, _RETRY_DELAY = 0.5, 5  # seconds


async def run_sweeps(engine: Engine, events: Events) -> None:
    sweeps = Sweeps(engine, events)
    while True:
        try:
            is_busy = await asyncio.to_thread(lambda: sweeps.advance() | events.expire())
        except Exception as error:  # whatever went wrong, the work is still recorded in the store
            log.error("Events are held up. %s", error, exc_info=not isinstance(error, MemesiftError))
            await asyncio.sleep(_RETRY_DELAY)
        else:
            await asyncio.sleep(PAUSE if is_busy else _POLL_INTERVAL)
