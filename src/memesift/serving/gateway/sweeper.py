"""Adds the events that a label on a meme with many posts has left to add, and those of posts held for too long."""

import asyncio
import logging

from memesift.home import Home
from memesift.review.sweeps import Sweeps
from memesift.schema.errors import MemesiftError
from memesift.store.database import PAUSE

log = logging.getLogger(__name__)

_LOOK_EVERY, _AFTER_A_FAILURE = 0.5, 5  # seconds


async def keep_sweeping(home: Home) -> None:
    sweeps = Sweeps(home.engine, home.events)
    while True:
        try:
            is_busy = await asyncio.to_thread(lambda: sweeps.advance() | home.events.expire())
        except Exception as error:  # whatever went wrong, the work is still recorded in the store
            log.error("Events are held up. %s", error, exc_info=not isinstance(error, MemesiftError))
            await asyncio.sleep(_AFTER_A_FAILURE)
        else:
            await asyncio.sleep(PAUSE if is_busy else _LOOK_EVERY)
