"""The code that runs on the cluster: the plugin that holds a job's model, and the job's tasks."""

import asyncio
import logging
import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, cast

from distributed import Scheduler, SchedulerPlugin, Worker, WorkerPlugin, get_worker

from memesift import __version__
from memesift.inputs.records import Record
from memesift.inputs.rows import RowReader
from memesift.registry.archive import unpacked
from memesift.schema.errors import BadInputError, ModelError
from memesift.schema.settings import Settings
from memesift.scoring.cluster.job import Job
from memesift.scoring.journal import Fields

if TYPE_CHECKING:
    from memesift.scoring.files import OneProcess

log = logging.getLogger("distributed.worker.memesift")  # so that it is in a worker's own log


class JobModel(WorkerPlugin):
    """Holds a job's models. The scheduler sends them to every worker, also one that restarts or joins later."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._release = __version__
        self._engine: OneProcess | None = None

    def setup(self, worker: Worker) -> None:
        """Leaves loading to the first task, as loading here would block the worker's heartbeat."""
        self._threads = worker.state.nthreads
        self._lock = threading.Lock()

    @contextmanager
    def engine(self) -> Iterator["OneProcess"]:
        """Lends the engine to one task at a time, which computes on all of the worker's threads."""
        with self._lock:
            if self._engine is None:
                self._engine = self._load()
                self._job = replace(self._job, archives={})
            yield self._engine

    def _load(self) -> "OneProcess":
        if self._release != __version__:
            raise ModelError(f"A worker has memesift {__version__}, and this is {self._release}. Install the same.")
        os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
        os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

        import torch

        from memesift.models.cache import MemoryCache
        from memesift.models.devices import pick_device
        from memesift.scoring.files import OneProcess
        from memesift.scoring.loader import ModelLoader
        from memesift.scoring.policy_set import PolicySet

        torch.set_num_threads(self._threads)
        job = self._job
        with ExitStack() as files:
            folder = Path(files.enter_context(TemporaryDirectory(prefix="memesift-")))
            for version, archive in job.archives.items():
                (folder / version).write_bytes(archive)
            starter = files.enter_context(unpacked(folder / job.starter.version)) if job.starter else "none"
            settings = Settings.model_construct(**job.settings, starter=str(starter))  # none of the worker's own
            device = pick_device(settings.device)
            loader = ModelLoader(settings, MemoryCache(), device, lambda version: folder / version.version)
            hate = loader.load_archive(job.hate, job.features)
            policies = PolicySet.load(hate, job.enabled, loader)
        log.info("Version %s scores in %s on %s.", hate.version, hate.model.engine.precision, device)
        return OneProcess(policies)


class ModelCleanup(SchedulerPlugin):
    """Removes a job's model from the workers when its client disconnects, as a killed client cannot."""

    def __init__(self, job: str, client: str) -> None:
        self.name, self._client = job, client

    def remove_client(self, scheduler: Scheduler, client: str) -> None:
        if client == self._client:
            scheduler.remove_plugin(self.name)
            if self.name in scheduler.worker_plugins:
                asyncio.ensure_future(scheduler.unregister_worker_plugin(None, self.name))  # noqa: RUF006


@dataclass(frozen=True)
class Task:
    """A chunk of records. It is a class because Dask would traverse every item of a plain list."""

    job: str
    terms: str
    reader: RowReader
    records: list[Record]


def load(job: str) -> str:
    with _model(job).engine() as engine:
        return engine.terms


def verdicts(task: Task) -> list[Fields]:
    with _engine_for(task) as engine:
        return list(engine.verdicts(task.reader, task.records))


def usable(task: Task) -> list[Record]:
    with _engine_for(task) as engine:
        return list(engine.usable(task.reader, task.records))


def _model(job: str) -> JobModel:
    if job not in get_worker().plugins:
        raise ModelError("A worker did not get the model. Its log says why.")
    return cast(JobModel, get_worker().plugins[job])


@contextmanager
def _engine_for(task: Task) -> Iterator["OneProcess"]:
    if task.reader.needs_pictures(task.records) and not task.reader.pictures.is_dir():
        raise BadInputError(
            f"A worker does not have the folder {task.reader.pictures}. Mount it there, or put the pictures on S3."
        )
    with _model(task.job).engine() as engine:
        (precision, *others), (first_precision, *first_others) = engine.terms.split(), task.terms.split()
        if others != first_others:
            raise ModelError(
                "The workers have different versions of the picture reader, or some cannot load a policy's model. "
                "Install the same on all."
            )
        if precision != first_precision:
            raise ModelError(
                f"One worker scores in {precision} and another in {first_precision}. "
                "Set MEMESIFT_PRECISION to one that all have, such as fp32."
            )
        yield engine
