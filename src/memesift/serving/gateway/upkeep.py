"""Enforces retention and the disk cap periodically while the service runs."""

import asyncio
import logging
import threading
import time

from memesift.home import UPKEEP, Home
from memesift.operations.erasure.commands import OVER_CAP
from memesift.operations.upkeep import Round, Upkeep
from memesift.schema.errors import MemesiftError

log = logging.getLogger(__name__)

_MIN_PAUSE, _MAX_PAUSE = 60, 3600  # seconds between rounds
_PAUSE_FACTOR = 50  # the pause is this multiple of a round's duration, so a large home is scanned less often


async def run_upkeep(home: Home) -> None:
    stopping, was_over = threading.Event(), False

    def run_round() -> Round:
        with home.lock(UPKEEP, busy="A retrain, a backup or an erasure is running."):
            home.quarantines.add_missing_fingerprints(stopping)
            return Upkeep(home).run(stopping)

    try:
        while True:
            began = time.monotonic()
            try:
                done = await asyncio.to_thread(run_round)
            except (MemesiftError, OSError) as error:
                log.info("Nothing was let go this time. %s", error)
            except Exception:  # a failed round must not stop the service
                log.exception("Upkeep failed.")
            else:
                _report(done, was_over)
                was_over = done.over_cap
            await asyncio.sleep(min(max(_PAUSE_FACTOR * (time.monotonic() - began), _MIN_PAUSE), _MAX_PAUSE))
    finally:
        stopping.set()


def _report(done: Round, was_over: bool) -> None:
    if done.posts or done.pictures:
        early = ", some of them early to keep under max_disk_gb" * done.evicted
        log.info("Deleted %d posts and %d pictures%s.", done.posts, done.pictures, early)
    if done.over_cap and not was_over:
        log.warning(OVER_CAP, done.used_gb)
