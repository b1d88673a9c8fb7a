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
from memesift.schema.submission import Submission
from memesift.schema.version import Replica
from memesift.serving.gateway.metrics import Metrics
from memesift.serving.runtime.downloads import PolicyDownloads, download_encoders, needs_download
from memesift.serving.runtime.load_backoff import LoadBackoff
from memesift.serving.runtime.replica_reports import report_periodically
from memesift.serving.runtime.torchserve import TorchServe
from memesift.serving.wire import BatchReply, BatchRequest
from memesift.store.versions import number_of
from memesift_client.replies import Refusal

log = logging.getLogger(__name__)

_POLL_INTERVAL, _WAIT_INTERVAL = 0.5, 0.05  # seconds
_TEST_BATCH = BatchRequest(items=[Submission(text="is this thing on?")], record=False)


class Supervisor:
    def __init__(self, home: Home, settings: Settings, metrics: Metrics) -> None:
        self._home = home
        self._settings = settings
        self._metrics = metrics
        self._torchserve: TorchServe | None = None
        self._in_flight: Counter[str] = Counter()
        self._backoff = LoadBackoff()
        self._policy_downloads = PolicyDownloads(home)
        self._failed_policies: dict[str, str] = {}
        self._restart_deadline = 0.0
        self._not_ready: NotReadyError | None = NotReadyError("TorchServe is starting.")
        self.version: str | None = None
        """The version that answers. It differs from the live version while that loads, or if that cannot load."""
        metrics.live_version.set_function(lambda: number_of(self.version) if self.version else math.nan)
        metrics.ready.set_function(lambda: self.ready)
        if home.versions.live() is None:
            self._not_ready = NoModelError()
            log.warning("%s", self._not_ready)

    @property
    def ready(self) -> bool:
        return self._not_ready is None

    def check_ready(self) -> None:
        if self._not_ready:
            raise self._not_ready.with_traceback(None)

    async def wait_for_restart(self) -> None:
        """Returns when a worker can score, or when a restart is no longer expected to finish."""
        while self._not_ready and time.monotonic() < self._restart_deadline:
            await asyncio.sleep(_WAIT_INTERVAL)

    async def predict(self, batch: BatchRequest) -> BatchReply:
        self.check_ready()
        torchserve, version = self._torchserve, self.version
        assert torchserve
        assert version
        self._in_flight[version] += 1
        try:
            reply = await torchserve.predict(version, batch)
            if batch.items:
                self._failed_policies = reply.failed_policies
            return reply
        except NotReadyError:
            await self._check_workers()
            raise
        finally:
            self._in_flight[version] -= 1

    async def run(self) -> None:
        """Runs until it is cancelled, and then stops TorchServe."""
        try:
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self._follow_live_version())
                tasks.create_task(self._watch_workers())
                tasks.create_task(self._download_for_policies())
                tasks.create_task(report_periodically(self._home.blobs, self._as_replica))
        finally:
            if self._torchserve:
                await self._torchserve.stop()

    def _as_replica(self) -> Replica:
        return Replica(
            host=socket.gethostname(),
            answering=self.version,
            failed=self._backoff.failing(),
            failed_policies=self._failed_policies,
        )

    async def _follow_live_version(self) -> None:
        while True:
            try:
                torchserve = await self._running_torchserve()
                lineage = await asyncio.to_thread(self._home.versions.lineage)
                if not lineage and self.version is None:
                    self._not_ready = NoModelError()
                elif wanted := self._backoff.next(lineage, self.version, time.monotonic()):
                    await self._swap(torchserve, wanted)
                    if self._backoff.all_failed(lineage):
                        self._mark_unavailable("No version can be loaded. The service's log says why.")
            except Exception as error:  # on any failure, the loaded version keeps answering
                log.error("%s", error, exc_info=not isinstance(error, MemesiftError))
                is_store_error = isinstance(error, StoreUnavailableError)
                self._mark_unavailable(
                    str(error) if is_store_error else "No model is running. The service's log says why."
                )
                await asyncio.sleep(10 * _POLL_INTERVAL)
            await asyncio.sleep(_POLL_INTERVAL)

    async def _download_for_policies(self) -> None:
        while True:
            if self.version:  # until then, `_load` downloads
                await self._policy_downloads.fetch_missing()
            await asyncio.sleep(2 * _POLL_INTERVAL)

    async def _watch_workers(self) -> None:
        while True:
            await self._check_workers()
            await asyncio.sleep(_POLL_INTERVAL)

    async def _check_workers(self) -> None:
        """Updates readiness. The service is not ready while TorchServe restarts a dead worker."""
        if not (torchserve := self._torchserve) or not (version := self.version):
            return
        can_score = await torchserve.can_score(version)
        if (torchserve, version) != (self._torchserve, self.version):
            return
        if can_score:
            self._not_ready = None
        elif self.ready:
            self._mark_restarting("The model's worker is restarting.")
        elif time.monotonic() > self._restart_deadline:  # TorchServe stops retrying after some minutes of failures
            torchserve.request_restart("Its worker did not come back.")

    def _mark_restarting(self, reason: str) -> None:
        if self.ready:
            self._restart_deadline = time.monotonic() + self._settings.load_timeout
        self._not_ready = NotReadyError(reason)

    def _mark_unavailable(self, reason: str) -> None:
        """If no version is answering, marks the service not ready, and stops requests from waiting for a restart."""
        if self.version is None:
            self._not_ready, self._restart_deadline = NotReadyError(reason), 0

    async def _running_torchserve(self) -> TorchServe:
        if self._torchserve and (fault := self._torchserve.fault):
            log.error("Starting TorchServe again. %s", fault)
            self._metrics.restarts.inc()
            self._mark_restarting("TorchServe is restarting.")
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
            self._not_ready = NotReadyError(f"Version {new} is loading.")
        try:
            await self._load(torchserve, new)
        except StoreUnavailableError:  # this is not the version's fault
            raise
        except (MemesiftError, OSError) as error:
            self._backoff.failed(new, time.monotonic())
            self._metrics.loads.labels("failed").inc()
            log.error(
                "Version %s cannot be loaded. %s%s", new, error, f" Version {old} goes on answering." if old else ""
            )
            await torchserve.unload(new, remaining=old)  # TorchServe keeps a failed version registered
            return
        self.version, self._not_ready = new, None
        self._backoff.loaded(new)
        self._metrics.loads.labels("ok").inc()
        log.info("Version %s is answering", new)
        if old:
            while self._in_flight[old]:
                await asyncio.sleep(_WAIT_INTERVAL)
            await torchserve.unload(old, remaining=new)

    async def _load(self, torchserve: TorchServe, version: str) -> None:
        stored = await asyncio.to_thread(self._home.versions.get, version)
        archive = await asyncio.to_thread(verified_archive, self._home, stored)
        if await asyncio.to_thread(needs_download, stored.card):
            if self.version is None:
                self._not_ready = NotReadyError(
                    f"Version {version} is loading, after a first download of its encoders."
                )
            await download_encoders(self._home.settings, version)
        if self.version is None:  # so that the service does not start by sending every post to review
            await self._policy_downloads.fetch_missing()
        await torchserve.load(archive, version)
        [result] = (await torchserve.predict(version, _TEST_BATCH)).results
        if isinstance(result, Refusal):
            raise ModelError(f"It failed on a test meme: {result.error.detail}")
