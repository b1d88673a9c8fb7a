"""Asks the judge in the background. No request waits for it."""

import asyncio
import logging
import math
import threading
import time

from memesift.home import Home
from memesift.judge.protocol import Judge, JudgeError
from memesift.schema.errors import MemesiftError
from memesift.schema.judgement import Answer
from memesift.schema.meme import Meme
from memesift.schema.policy import Policy
from memesift.serving.gateway.metrics import Metrics

log = logging.getLogger(__name__)

_POLL_INTERVAL, _RETRY_DELAY = 2, 10  # seconds
_REST = 20  # times as long as a round that asked nothing took, as it reads the whole queue
_MAX_REST = 30  # seconds
_PER_THREAD_PER_DAY, _MAX_THREADS = 10_000, 16  # one thread keeps up if an answer takes 8 s


class _CountedJudge:
    """Adds each request to the metrics as soon as it ends."""

    def __init__(self, judge: Judge, metrics: Metrics) -> None:
        self.model = judge.model
        self._judge = judge
        self._metrics = metrics

    def ask(self, policy: Policy, meme: Meme) -> Answer:
        began = time.monotonic()
        try:
            answer = self._judge.ask(policy, meme)
        except JudgeError as error:
            self._metrics.count_judge_request(error.fault, time.monotonic() - began)
            raise
        self._metrics.count_judge_request(None, time.monotonic() - began)
        return answer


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
            asked = home.judging.run_round(_CountedJudge(judge, metrics))
        except Exception as error:  # whatever went wrong, the work is still recorded in the store
            log.error("The judge's work is held up. %s", _cause(error), exc_info=not isinstance(error, MemesiftError))
            pause = _RETRY_DELAY
        else:
            pause = 0 if asked else min(_POLL_INTERVAL + _REST * (time.monotonic() - began), _MAX_REST)


def _cause(error: Exception) -> str:
    """A library's message may quote a meme or the key."""
    return str(error) if isinstance(error, MemesiftError) else type(error).__name__
