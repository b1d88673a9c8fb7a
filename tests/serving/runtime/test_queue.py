import asyncio

import pytest

from memesift.schema import limits
from memesift.schema.errors import NotReadyError, OverloadedError, WorkerFailedError
from memesift.schema.settings import Settings
from memesift.schema.submission import Submission
from memesift.serving.gateway.metrics import Metrics
from memesift.serving.runtime.queue import QUEUE_BYTES, BatchQueue
from memesift.serving.wire import BatchReply
from memesift_client.replies import Refusal, Verdict


class Worker:
    """Holds each batch until it is released, so that a test decides what waits. It dies on the text "poison"."""

    def __init__(self, takes=None, **settings):
        self.batches, self.failures, self.takes = [], [], takes
        self.released, self.back = asyncio.Event(), asyncio.Event()
        self.back.set()
        self.queue = BatchQueue(self, Settings(**settings), Metrics())
        self.feeding = asyncio.create_task(self.queue.run())

    async def predict(self, batch):
        self.batches.append([item.ref for item in batch.items])
        await self.released.wait()
        if self.failures:
            raise self.failures.pop()
        if any(item.text == "poison" for item in batch.items):
            raise WorkerFailedError("The worker died.")
        fields = {"id": "", "score": 0, "hateful": False, "decision": "allow", "model_version": "1"}
        return BatchReply(results=[Verdict(ref=item.ref, **fields) for item in batch.items[: self.takes]])

    async def wait_for_restart(self):
        await self.back.wait()

    async def send(self, refs, image=None):
        items = [Submission(ref=ref, image=image, text="poison" if ref == "X" else None) for ref in refs]
        call = asyncio.create_task(self.queue.classify(items))
        await asyncio.sleep(0.01)
        return call

    async def outcomes(self, refs):
        return [each.error.code if isinstance(each, Refusal) else each.ref for each in await (await self.send(refs))]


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
    last = await worker.send("d")
    with pytest.raises(OverloadedError):
        await (await worker.send("c"))
    worker.released.set()
    await admitted
    await last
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
async def test_the_queue_is_bounded_in_bytes():
    worker, picture = Worker(), bytes(QUEUE_BYTES // 16)
    await worker.send("a")
    admitted = await worker.send("b" * 16, image=picture)
    with pytest.raises(OverloadedError):
        await (await worker.send("c", image=b"1"))
    worker.released.set()
    assert len(await admitted) == 16


@run_async
async def test_what_a_worker_hands_back_keeps_its_place():
    worker = Worker(takes=2)
    first, second = await worker.send("abcde"), await worker.send("f")
    worker.released.set()
    assert [each.ref for each in (*await first, *await second)] == [*"abcdef"]
    assert worker.batches == [[*"abcde"], [*"cdef"], [*"ef"]]


@run_async
async def test_after_a_worker_dies_its_memes_go_singly_and_only_the_culprit_is_refused():
    worker = Worker(batch_size=3)
    worker.released.set()
    assert await worker.outcomes("aXbcd") == ["a", "unscorable", "b", "c", "d"]
    assert worker.batches == [[*"aXb"], ["a"], ["X"], ["b"], [*"cd"]]

    worker.batches.clear()
    assert await worker.outcomes("Xe") == ["unscorable", "e"]
    assert worker.batches == [["e"]]


@run_async
async def test_a_meme_is_not_blamed_for_one_death():
    worker = Worker()
    worker.failures = [WorkerFailedError("The worker died."), NotReadyError("It is not back yet.")]
    worker.released.set()
    assert await worker.outcomes("a") == ["a"]


@run_async
async def test_memes_wait_out_a_restart_unless_their_caller_leaves():
    worker = Worker()
    worker.back.clear()
    worker.released.set()
    leaving, staying = await worker.send("a"), await worker.send("b")
    leaving.cancel()
    await asyncio.sleep(0.01)
    assert worker.batches == []
    worker.back.set()
    await staying
    assert worker.batches == [["b"]]


@run_async
async def test_when_no_worker_comes_back_memes_get_errors_and_the_queue_goes_on():
    worker = Worker()
    worker.released.set()
    for failures, code in (([NotReadyError("No worker.")] * 3, "not_ready"), ([KeyError()], "internal")):
        worker.failures = failures
        assert await worker.outcomes("a") == [code]
        assert await worker.outcomes("b") == ["b"]
