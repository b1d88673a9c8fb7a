"""Asks the judge in the background. No request waits for it."""

import asyncio
import logging
import math
import threading
import time

from memesift.home import Home
from memesift.schema.errors import MemesiftError
from memesift.serving.gateway.metrics import Metrics

log = logging.getLogger(__name__)

_POLL_INTERVAL, _RETRY_DELAY = 2, 10  # seconds
_REST = 20  # times as long as a round that asked nothing took, as it reads the whole queue
_MAX_REST = 30  # seconds
_PER_THREAD_PER_DAY, _MAX_THREADS = 10_000, 16  # one thread keeps up if an answer takes 8 s


async def run_judge(home: Home, metrics: Metrics) -> None:
    """Runs until it is cancelled. A meme that is with the judge at that moment is asked about again later."""
    stopping = threading.Event()
    for _ in range(min(math.ceil(home.settings.judge_per_day / _PER_THREAD_PER_DAY), _MAX_THREADS)):
        # A slow judge would tie up asyncio's own threads, which requests need, and would delay the exit.
        threading.Thread(target=_work, args=(home, metrics, stopping), name="judge", daemon=True).start()
    try:
        await asyncio.Future()
    finally:
        stopping.set()


def _work(home: Home, metrics: Metrics, stopping: threading.Event) -> None:
    pause = 0.0
    while not stopping.wait(pause) and (judge := home.judge):
        began = time.monotonic()
        try:
            asked = home.judging.run_round(judge)
        except Exception as error:  # whatever went wrong, the work is still recorded in the store
            log.error("The judge's work is held up. %s", _cause(error), exc_info=not isinstance(error, MemesiftError))
            pause = _RETRY_DELAY
        else:
            for each in asked:
                metrics.count_judge_request(each.fault, each.seconds)
            pause = 0 if asked else min(_POLL_INTERVAL + _REST * (time.monotonic() - began), _MAX_REST)


def _cause(error: Exception) -> str:
    """A library's message may quote a meme or the key."""
    return str(error) if isinstance(error, MemesiftError) else type(error).__name__
