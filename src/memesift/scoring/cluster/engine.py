"""Sends a file's records to Dask workers, a few tasks at a time, and returns their results in order."""

import logging
import uuid
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, TypeVar

from distributed import Client, Future, KilledWorker
from distributed.comm.core import CommClosedError

from memesift.inputs.records import Record
from memesift.inputs.rows import RowReader
from memesift.schema.errors import ModelError, NotReadyError, UnscorableError
from memesift.scoring.batch import error_fields
from memesift.scoring.cluster import worker
from memesift.scoring.cluster.connection import connected
from memesift.scoring.cluster.job import Job
from memesift.scoring.cluster.worker import JobModel, ModelCleanup, Task
from memesift.scoring.journal import Fields

log = logging.getLogger(__name__)

T = TypeVar("T")

_TASK_ROWS = 256  # a multiple of the rows that one process scores at once
_TASK_BYTES = 2**24  # of the pictures that a data file holds
_TASKS_PER_WORKER = 3  # under way, or finished and waiting for an earlier one
_WARN_AFTER = 30  # seconds between warnings that the cluster has no worker


@contextmanager
def on_dask(job: Job, scheduler: str | None, workers: int | None) -> Iterator["DaskEngine"]:
    with connected(scheduler, workers) as client:
        try:
            name = f"memesift-{uuid.uuid4().hex}"
            client.register_plugin(ModelCleanup(name, client.id))
            client.register_plugin(JobModel(job), name)
            yield DaskEngine(client, name)
        except (CancelledError, CommClosedError):
            raise NotReadyError("The Dask scheduler has gone. The same command goes on from here.") from None


class DaskEngine:
    """A `BatchEngine` on Dask. Dask runs a lost task again, and each task's result is used once."""

    def __init__(self, client: Client, job: str) -> None:
        self._client = client
        self._job = job
        self.terms = self._load()

    def verdicts(self, reader: RowReader, records: Iterable[Record]) -> Generator[Fields, None, None]:
        reader = reader.with_absolute_paths()
        error = UnscorableError("Workers died on this row again and again. Have a person look at it.")
        return self._map(worker.verdicts, reader, records, lambda record: [error_fields(reader.refuse(record, error))])

    def usable(self, reader: RowReader, records: Iterable[Record]) -> Generator[Record, None, None]:
        return self._map(worker.usable, reader.with_absolute_paths(), records, lambda _: [])

    def _load(self) -> str:
        if (terms := self._result(self._submit(worker.load, self._job))) is None:
            raise ModelError("Workers die as they load the model. They may need more memory.")
        return str(terms)

    def _map(
        self,
        work: Callable[[Task], list[T]],
        reader: RowReader,
        records: Iterable[Record],
        on_crash: Callable[[Record], list[T]],
    ) -> Generator[T, None, None]:
        """Runs `work` on the workers. `on_crash` gives the result for a record that kills its workers."""
        tasks = (Task(self._job, self.terms, reader, chunk) for chunk in _chunks(records))
        window: deque[tuple[Task, Future[Any]]] = deque()
        while True:
            size = _TASKS_PER_WORKER * max(self._count_workers(), 1)
            while len(window) < size and (task := next(tasks, None)):
                window.append((task, self._submit(work, task)))
            if not window:
                return
            if (results := self._result(window[0][1])) is not None:
                window.popleft()
                yield from results
                continue
            # Dask blames every task that a dead worker had, so suspect rows are retried when nothing else runs.
            ended = [(task, self._result(future)) for task, future in window]
            window.clear()
            for task, results in ended:
                yield from self._one_by_one(work, task, on_crash) if results is None else results

    def _one_by_one(
        self, work: Callable[[Task], list[T]], task: Task, on_crash: Callable[[Record], list[T]]
    ) -> Iterator[T]:
        first, last = task.records[0].line, task.records[-1].line
        log.warning("Workers died on rows %d to %d, so those are tried one at a time.", first, last)
        for record in task.records:
            if (results := self._result(self._submit(work, replace(task, records=[record])))) is None:
                self._load()  # if that kills them too, the row is not to blame
            yield from on_crash(record) if results is None else results

    def _submit(self, work: Callable[[Any], object], argument: object) -> "Future[Any]":
        self._check_connection()
        # A worker takes the oldest task first, so that no result waits long for an earlier one.
        return self._client.submit(work, argument, pure=False, fifo_timeout="0ms")

    def _result(self, future: "Future[Any]") -> Any:
        """Waits for a task's result. Returns None if Dask gave the task up because it killed several workers."""
        while True:
            try:
                return future.result(_WARN_AFTER)
            except KilledWorker:
                return None
            except TimeoutError:
                if future.status == "error":  # the task itself raised it
                    raise
                if not self._count_workers():
                    log.warning("The Dask scheduler has no worker. Waiting for one.")

    def _count_workers(self) -> int:
        self._check_connection()
        return len(self._client.nthreads())

    def _check_connection(self) -> None:
        if self._client.status != "running":
            raise CommClosedError


def _chunks(records: Iterable[Record]) -> Iterator[list[Record]]:
    chunk, size = [], 0
    for record in map(Record.loaded, records):
        chunk.append(record)
        size += len(record.picture()) if record.picture else 0
        if len(chunk) == _TASK_ROWS or size >= _TASK_BYTES:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk
