"""Hands a file's records to the workers, a few tasks at a time, and gives their results back in order."""

import logging
import uuid
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from distributed import Client, Future, KilledWorker
from distributed.comm.core import CommClosedError

from memesift.inputs.records import Record
from memesift.inputs.rows import RowReader
from memesift.schema.errors import ModelError, NotReadyError, UnscorableError
from memesift.schema.settings import Settings
from memesift.scoring.batch import error_fields
from memesift.scoring.cluster import worker
from memesift.scoring.cluster.connection import connected
from memesift.scoring.cluster.worker import JobModel, Release, Task
from memesift.scoring.journal import Fields

log = logging.getLogger(__name__)

T = TypeVar("T")

_TASK_ROWS = 256  # whole batches of one process
_TASK_BYTES = 2**24  # of the pictures that a data file holds
_TASKS_A_WORKER = 3  # under way, or finished and waiting for an earlier one
_PATIENCE = 30  # seconds, after which a cluster with no worker is pointed out


@contextmanager
def on_dask(
    archive: Path, settings: Settings, features: Path | None, scheduler: str | None, workers: int | None
) -> Iterator["OnDask"]:
    with connected(scheduler, workers) as client:
        try:
            job = f"memesift-{uuid.uuid4().hex}"
            client.register_plugin(Release(job, client.id))
            client.register_plugin(JobModel(archive.read_bytes(), settings, features), job)
            yield OnDask(client, job)
        except (CancelledError, CommClosedError):
            raise NotReadyError("The Dask scheduler has gone. The same command goes on from here.") from None


class OnDask:
    """A `BatchEngine`. Dask runs a lost task again, and each task's result is taken once."""

    def __init__(self, client: Client, job: str) -> None:
        self._client = client
        self._job = job
        self.terms = self._load()

    def verdicts(self, reader: RowReader, records: Iterable[Record]) -> Generator[Fields, None, None]:
        reader = reader.from_anywhere()
        error = UnscorableError("Workers died on this row again and again. Have a person look at it.")
        return self._map(worker.verdicts, reader, records, lambda record: [error_fields(reader.refuse(record, error))])

    def usable(self, reader: RowReader, records: Iterable[Record]) -> Generator[Record, None, None]:
        return self._map(worker.usable, reader.from_anywhere(), records, lambda _: [])

    def _load(self) -> str:
        if (terms := self._result(self._submit(worker.load, self._job))) is None:
            raise ModelError("Workers die as they load the model. They may need more memory.")
        return str(terms)

    def _map(
        self,
        work: Callable[[Task], list[T]],
        reader: RowReader,
        records: Iterable[Record],
        instead: Callable[[Record], list[T]],
    ) -> Generator[T, None, None]:
        """`instead` gives the result of a record that kills its workers."""
        tasks = (Task(self._job, self.terms, reader, some) for some in _in_tasks(records))
        window: deque[tuple[Task, Future[Any]]] = deque()
        while True:
            size = _TASKS_A_WORKER * max(self._count_workers(), 1)
            while len(window) < size and (task := next(tasks, None)):
                window.append((task, self._submit(work, task)))
            if not window:
                return
            if (results := self._result(window[0][1])) is not None:
                window.popleft()
                yield from results
                continue
            # Dask blames every task that a dead worker had. So a row is judged only when nothing else runs.
            ended = [(task, self._result(future)) for task, future in window]
            window.clear()
            for task, results in ended:
                yield from self._one_by_one(work, task, instead) if results is None else results

    def _one_by_one(
        self, work: Callable[[Task], list[T]], task: Task, instead: Callable[[Record], list[T]]
    ) -> Iterator[T]:
        first, last = task.records[0].line, task.records[-1].line
        log.warning("Workers died on rows %d to %d, so those are tried one at a time.", first, last)
        for record in task.records:
            if (results := self._result(self._submit(work, replace(task, records=[record])))) is None:
                self._load()  # if that kills them too, the row is not to blame
            yield from instead(record) if results is None else results

    def _submit(self, work: Callable[[Any], object], argument: object) -> "Future[Any]":
        self._check_connection()
        # A worker takes the oldest task first, so that no result waits long for an earlier one.
        return self._client.submit(work, argument, pure=False, fifo_timeout="0ms")

    def _result(self, future: "Future[Any]") -> Any:
        """None if Dask gave the task up, after it had lost several workers to it."""
        while True:
            try:
                return future.result(_PATIENCE)
            except KilledWorker:
                return None
            except TimeoutError:
                if future.status == "error":  # the task's own
                    raise
                if not self._count_workers():
                    log.warning("The Dask scheduler has no worker. Waiting for one.")

    def _count_workers(self) -> int:
        self._check_connection()
        return len(self._client.nthreads())

    def _check_connection(self) -> None:
        if self._client.status != "running":
            raise CommClosedError


def _in_tasks(records: Iterable[Record]) -> Iterator[list[Record]]:
    some, size = [], 0
    for record in map(Record.loaded, records):
        some.append(record)
        size += len(record.picture()) if record.picture else 0
        if len(some) == _TASK_ROWS or size >= _TASK_BYTES:
            yield some
            some, size = [], 0
    if some:
        yield some
