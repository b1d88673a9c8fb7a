"""The bounded queue of memes. A free worker gets whatever is waiting, so no request waits for a batch to fill."""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

from memesift.schema import limits
from memesift.schema.errors import MemesiftError, NotReadyError, OverloadedError, WorkerFailedError
from memesift.schema.settings import Settings
from memesift.schema.submission import Submission
from memesift.serving.gateway.metrics import Metrics
from memesift.serving.runtime.poison_cache import PoisonCache
from memesift.serving.wire import BATCH_BYTES, BatchReply, BatchRequest, merge_with_refusals
from memesift_client.replies import Refusal, Result

log = logging.getLogger(__name__)

QUEUE_BYTES = 4 * limits.REQUEST_BYTES
"""The most bytes of pictures that may wait in the queue."""

_MAX_TRIES = 3


class Workers(Protocol):
    async def predict(self, batch: BatchRequest) -> BatchReply: ...

    async def wait_for_restart(self) -> None: ...


@dataclass
class _QueuedItem:
    submission: Submission
    result: asyncio.Future[Result] = field(default_factory=asyncio.Future)
    queued_at: float = field(default_factory=time.perf_counter)
    failures: int = 0
    suspect: bool = False
    """Whether a worker failed on a batch that held this item. If so, it is retried alone."""

    @property
    def size(self) -> int:
        return len(self.submission.image or b"")

    def answer(self, result: Result) -> None:
        if not self.result.cancelled():
            self.result.set_result(result)

    def refuse(self, error: MemesiftError) -> None:
        self.answer(Refusal(ref=self.submission.ref, error=error.problem()))


class BatchQueue:
    def __init__(self, workers: Workers, settings: Settings, metrics: Metrics) -> None:
        self._workers = workers
        self._settings = settings
        self._metrics = metrics
        self._waiting: deque[_QueuedItem] = deque()
        self._arrived = asyncio.Event()
        self._poison_cache = PoisonCache()
        metrics.queue_depth.set_function(lambda: len(self._waiting))

    async def classify(self, items: Sequence[Submission | Refusal]) -> list[Result]:
        """Admits all the items or none. If the caller is cancelled, those still waiting are dropped."""
        items = [self._poison_cache.screen(item) for item in items]
        added = [_QueuedItem(item) for item in items if isinstance(item, Submission)]
        all_items = [*self._waiting, *added]
        if added and (len(all_items) > self._settings.queue_size or sum(each.size for each in all_items) > QUEUE_BYTES):
            raise OverloadedError("The queue is full. Try again shortly.")
        self._waiting.extend(added)
        self._arrived.set()
        try:
            results = merge_with_refusals(items, await asyncio.gather(*(each.result for each in added)))
        except asyncio.CancelledError:
            self._waiting = deque(each for each in self._waiting if not each.result.cancelled())
            raise
        self._metrics.count_results(results)
        return results

    async def run(self) -> None:
        """Feeds the workers until cancelled."""
        await asyncio.gather(*(self._feed_one_worker() for _ in range(self._settings.workers)))

    async def _feed_one_worker(self) -> None:
        while True:
            while not self._waiting:
                self._arrived.clear()
                await self._arrived.wait()
            await self._workers.wait_for_restart()
            if self._waiting:
                await self._send(self._take_batch())

    def _take_batch(self) -> list[_QueuedItem]:
        batch = [self._waiting.popleft()]
        free_bytes, max_items = BATCH_BYTES - batch[0].size, 1 if batch[0].suspect else self._settings.batch_size
        while (
            self._waiting
            and len(batch) < max_items
            and self._waiting[0].size <= free_bytes
            and not self._waiting[0].suspect
        ):
            batch.append(self._waiting.popleft())
            free_bytes -= batch[-1].size
        return batch

    async def _send(self, batch: Sequence[_QueuedItem]) -> None:
        """Sends a batch to a worker, and puts the unanswered items back at the front of the queue."""
        started = time.perf_counter()
        try:
            reply = await self._workers.predict(BatchRequest(items=[each.submission for each in batch], partly=True))
        except Exception as error:
            self._fail(batch, error)
        else:
            answered = batch[: len(reply.results)]
            for each, result in zip(answered, reply.results, strict=True):
                each.answer(result)
            self._metrics.count_batch(reply, started, [each.queued_at for each in answered])
        if unanswered := [each for each in batch if not each.result.done()]:
            self._waiting.extendleft(reversed(unanswered))
            self._arrived.set()

    def _fail(self, batch: Sequence[_QueuedItem], error: Exception) -> None:
        """Refuses the items that must not be retried. An item that crashes a worker twice goes to the poison cache."""
        if not isinstance(error, MemesiftError):
            log.error("A batch failed.", exc_info=error)
            error = MemesiftError("The batch failed. The service's log says why.")
        if worker_failed := isinstance(error, WorkerFailedError):
            log.error("A worker failed on a batch of %d.", len(batch))
            self._metrics.failed_batches.inc()
        for each in batch:
            each.failures += 1
            if worker_failed and each.suspect:
                each.answer(self._poison_cache.add(each.submission))
            elif each.failures == _MAX_TRIES or not isinstance(error, NotReadyError):
                each.refuse(error)
            each.suspect |= worker_failed
