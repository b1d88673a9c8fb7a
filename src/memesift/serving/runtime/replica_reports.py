"""Reports to the store which version this replica is answering with."""

import asyncio
import logging
import time
import uuid
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from memesift.operations.replicas import REPORT_EVERY, remove_replica, remove_silent_replicas, report_replica
from memesift.schema.errors import HomeError
from memesift.schema.version import Replica
from memesift.store.blobs import Blobs

log = logging.getLogger(__name__)

_POLL_INTERVAL = 0.25  # seconds


async def report_periodically(blobs: Blobs, current: Callable[[], Replica]) -> None:
    """Reports each change, and repeats the report to show that the replica is alive. It runs until it is cancelled."""
    name, writer = uuid.uuid4().hex, ThreadPoolExecutor(1, "replica")  # one thread, so no report follows the removal
    reported, due, was_stored = None, 0.0, True

    def report(replica: Replica) -> None:
        report_replica(blobs, name, replica)
        remove_silent_replicas(blobs)

    def remove() -> None:
        with suppress(HomeError, OSError):  # another replica removes the stale report later
            remove_replica(blobs, name)

    try:
        while True:
            if (replica := current()) != reported or time.monotonic() >= due:
                reported, due = replica, time.monotonic() + REPORT_EVERY
                try:
                    await asyncio.wrap_future(writer.submit(report, replica))
                    was_stored = True
                except (HomeError, OSError) as error:
                    if was_stored:
                        log.warning("This replica cannot report which version it answers with. %s", error)
                    was_stored = False
            await asyncio.sleep(_POLL_INTERVAL)
    finally:
        writer.submit(remove)
        writer.shutdown(wait=False)
