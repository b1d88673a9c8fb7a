"""Keeps TorchServe running on the home's live version, and swaps versions without losing a request."""

import asyncio
import logging
import math
import socket
import time
from collections import Counter

from memesift.home import Home
from memesift.registry.model_store import verified_archive
from memesift.schema.errors import MemesiftError, ModelError, NoModelError, NotReadyError, StoreUnavailableError
from memesift.schema.settings import Settings
from memesift.schema.verdict import Refusal, Submission
from memesift.schema.version import Replica
from memesift.serving.gateway.metrics import Metrics
from memesift.serving.runtime.downloads import download_encoders, lacks_encoders
from memesift.serving.runtime.load_backoff import LoadBackoff
from memesift.serving.runtime.replica_reports import keep_reporting
from memesift.serving.runtime.torchserve import TorchServe
from memesift.serving.wire import BatchReply, BatchRequest
from memesift.store.versions import number_of

log = logging.getLogger(__name__)

_LOOK_EVERY, _POLL = 0.5, 0.05  # seconds
_TEST_MEME = BatchRequest(items=[Submission(text="is this thing on?")], record=False)


class Supervisor:
    def __init__(self, home: Home, settings: Settings, metrics: Metrics) -> None:
        self._home = home
        self._settings = settings
        self._metrics = metrics
        self._torchserve: TorchServe | None = None
        self._in_flight: Counter[str] = Counter()
        self._attempts = LoadBackoff()
        self._expected_back = 0.0  # until when a restart is worth waiting for
        self._trouble: NotReadyError | None = NotReadyError("TorchServe is starting.")
        self.version: str | None = None
        """The one that answers. It trails the live version while that loads, or if it cannot."""
        metrics.live_version.set_function(lambda: number_of(self.version) if self.version else math.nan)
        metrics.ready.set_function(lambda: self.ready)
        if home.versions.live() is None:
            self._trouble = NoModelError()
            log.warning("%s", self._trouble)

    @property
    def ready(self) -> bool:
        return self._trouble is None

    def check_ready(self) -> None:
        if self._trouble:
            raise self._trouble.with_traceback(None)

    async def wait_out_a_restart(self) -> None:
        """Returns when a worker can score, or when there is no more reason to expect one."""
        while self._trouble and time.monotonic() < self._expected_back:
            await asyncio.sleep(_POLL)

    async def predict(self, batch: BatchRequest) -> BatchReply:
        self.check_ready()
        torchserve, version = self._torchserve, self.version
        assert torchserve
        assert version
        self._in_flight[version] += 1
        try:
            return await torchserve.predict(version, batch)
        except NotReadyError:
            await self._look_at_the_workers()
            raise
        finally:
            self._in_flight[version] -= 1

    async def run(self) -> None:
        """Until cancelled. It leaves no process behind."""
        try:
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self._follow_the_home())
                tasks.create_task(self._watch_the_workers())
                tasks.create_task(keep_reporting(self._home, self._as_replica))
        finally:
            if self._torchserve:
                await self._torchserve.stop()

    def _as_replica(self) -> Replica:
        return Replica(host=socket.gethostname(), answering=self.version, failed=self._attempts.failing())

    async def _follow_the_home(self) -> None:
        while True:
            try:
                torchserve = await self._running_torchserve()
                lineage = await asyncio.to_thread(self._home.versions.lineage)
                if not lineage and self.version is None:
                    self._trouble = NoModelError()
                elif wanted := self._attempts.next(lineage, self.version, time.monotonic()):
                    await self._swap(torchserve, wanted)
                    if self._attempts.all_failed(lineage):
                        self._stuck("No version can be loaded. The service's log says why.")
            except Exception as error:  # whatever went wrong, what is loaded goes on answering
                log.error("%s", error, exc_info=not isinstance(error, MemesiftError))
                is_the_store = isinstance(error, StoreUnavailableError)
                self._stuck(str(error) if is_the_store else "No model is running. The service's log says why.")
                await asyncio.sleep(10 * _LOOK_EVERY)
            await asyncio.sleep(_LOOK_EVERY)

    async def _watch_the_workers(self) -> None:
        while True:
            await self._look_at_the_workers()
            await asyncio.sleep(_LOOK_EVERY)

    async def _look_at_the_workers(self) -> None:
        """TorchServe restarts a dead worker by itself. Meanwhile, readiness must say that none can score."""
        if not (torchserve := self._torchserve) or not (version := self.version):
            return
        well = await torchserve.can_score(version)
        if (torchserve, version) != (self._torchserve, self.version):
            return
        if well:
            self._trouble = None
        elif self.ready:
            self._restarting("The model's worker is restarting.")
        elif time.monotonic() > self._expected_back:  # after some minutes of failures, TorchServe tries no more
            torchserve.give_up("Its worker did not come back.")

    def _restarting(self, reason: str) -> None:
        if self.ready:
            self._expected_back = time.monotonic() + self._settings.load_timeout
        self._trouble = NotReadyError(reason)

    def _stuck(self, reason: str) -> None:
        if self.version is None:
            self._trouble, self._expected_back = NotReadyError(reason), 0

    async def _running_torchserve(self) -> TorchServe:
        if self._torchserve and (fault := self._torchserve.fault):
            log.error("Starting TorchServe again. %s", fault)
            self._metrics.restarts.inc()
            self._restarting("TorchServe is restarting.")
            dead, self._torchserve, self.version = self._torchserve, None, None
            await dead.stop()
        if self._torchserve is None:
            self._torchserve = await TorchServe.start(self._settings, self._home.model_store, self._home.logs)
        return self._torchserve

    async def _swap(self, torchserve: TorchServe, new: str) -> None:
        """Load, test, switch, drain the old version, and only then unload it."""
        log.info("Loading version %s", new)
        old = self.version
        if old is None:
            self._trouble = NotReadyError(f"Version {new} is loading.")
        try:
            await self._load(torchserve, new)
        except StoreUnavailableError:  # no fault of this version's
            raise
        except (MemesiftError, OSError) as error:
            self._attempts.failed(new, time.monotonic())
            self._metrics.loads.labels("failed").inc()
            log.error(
                "Version %s cannot be loaded. %s%s", new, error, f" Version {old} goes on answering." if old else ""
            )
            await torchserve.unload(new, leaving=old)  # one that failed stays registered
            return
        self.version, self._trouble = new, None
        self._attempts.loaded(new)
        self._metrics.loads.labels("ok").inc()
        log.info("Version %s is answering", new)
        if old:
            while self._in_flight[old]:
                await asyncio.sleep(_POLL)
            await torchserve.unload(old, leaving=new)

    async def _load(self, torchserve: TorchServe, version: str) -> None:
        stored = await asyncio.to_thread(self._home.versions.get, version)
        archive = await asyncio.to_thread(verified_archive, self._home, stored)
        if await asyncio.to_thread(lacks_encoders, stored.card):
            if self.version is None:
                self._trouble = NotReadyError(f"Version {version} is loading, after a first download of its encoders.")
            await download_encoders(self._home.settings, version)
        await torchserve.load(archive, version)
        [result] = (await torchserve.predict(version, _TEST_MEME)).results
        if isinstance(result, Refusal):
            raise ModelError(f"It failed on a test meme: {result.error.detail}")
