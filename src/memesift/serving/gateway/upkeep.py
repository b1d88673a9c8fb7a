"""Lets go of what has expired, while the service runs."""

import asyncio
import logging

from memesift.schema.errors import MemesiftError
from memesift.store.home import UPKEEP, Home

log = logging.getLogger(__name__)

_RELEASE_EVERY = 3600  # seconds


async def keep_up(home: Home) -> None:
    """A home that is never retrained must make room too."""

    def release() -> None:
        with home.lock(UPKEEP, busy="A retrain is doing it."):
            home.release_expired()
        if not home.settings.webhook_url:
            home.events.drop_old()

    while True:
        await asyncio.sleep(_RELEASE_EVERY)
        try:
            await asyncio.to_thread(release)
        except (MemesiftError, OSError) as error:
            log.info("Expired memes were not released this time. %s", error)
