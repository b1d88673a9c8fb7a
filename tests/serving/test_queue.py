import asyncio

import pytest

from memesift.schema import limits
from memesift.schema.errors import NotReadyError, OverloadedError
from memesift.schema.settings import Settings
from memesift.schema.verdict import Submission, Verdict
from memesift.serving.gateway.metrics import Metrics
from memesift.serving.gateway.queue import BatchQueue
from memesift.serving.wire import Reply


class Worker:
    """Holds each batch until it is released, so that a test decides what waits."""

    def __init__(self, **settings):
        self.batches, self.failure, self.released = [], None, asyncio.Event()
        self.queue = BatchQueue(self.predict, Settings(**settings), Metrics())
        self.feeding = asyncio.create_task(self.queue.run())

    async def predict(self, batch):
        self.batches.append([item.ref for item in batch.items])
        await self.released.wait()
        if failure := self.failure:
            self.failure = None
            raise failure
        fields = {"id": "", "score": 0, "hateful": False, "decision": "allow", "model_version": "1"}
        return Reply(results=[Verdict(ref=item.ref, **fields) for item in batch.items])

    async def send(self, refs, image=None):
        call = asyncio.create_task(self.queue.classify([Submission(ref=ref, image=image) for ref in refs]))
        await asyncio.sleep(0.01)
        return call


def run_async(test):
    return lambda: asyncio.run(test())


@run_async
async def test_a_lone_meme_goes_at_once_and_those_that_waited_go_together():
    worker = Worker(batch_size=3)
    calls = [await worker.send(refs) for refs in ("a", "bc", "de")]
    assert worker.batches == [["a"]]
    worker.released.set()
    assert ["".join(each.ref for each in await call) for call in calls] == ["a", "bc", "de"]
    assert worker.batches == [["a"], ["b", "c", "d"], ["e"]]


@run_async
async def test_every_worker_is_kept_busy():
    worker = Worker(workers=2)
    for refs in "abc":
        await worker.send(refs)
    assert worker.batches == [["a"], ["b"]]


@run_async
async def test_a_batch_is_bounded_in_bytes():
    worker = Worker()
    worker.released.set()
    await (await worker.send("abc", image=bytes(12 * limits.MEGABYTE)))
    assert worker.batches == [["a", "b"], ["c"]]


@run_async
async def test_a_full_queue_refuses_a_request_whole():
    worker = Worker(queue_size=64)
    await worker.send("a")
    admitted = await worker.send("b" * 63)
    with pytest.raises(OverloadedError):
        await (await worker.send("cc"))
    worker.released.set()
    await admitted
    assert not any("c" in batch for batch in worker.batches)


@run_async
async def test_work_whose_caller_has_gone_is_dropped():
    worker = Worker()
    in_flight, waiting, patient = [await worker.send(refs) for refs in "abc"]
    in_flight.cancel()
    waiting.cancel()
    await asyncio.sleep(0.01)
    worker.released.set()
    await patient
    assert worker.batches == [["a"], ["c"]]


@run_async
async def test_a_failed_batch_becomes_errors_and_the_queue_goes_on():
    worker = Worker()
    worker.failure = NotReadyError("The worker died.")
    worker.released.set()
    assert [(each.ref, each.error.code) for each in await (await worker.send("a"))] == [("a", "not_ready")]
    assert [each.decision for each in await (await worker.send("b"))] == ["allow"]
