"""The metrics of retraining, review and drift. Other processes change them, so each scrape reads the store."""

import asyncio
import logging
import math
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import takewhile
from typing import get_args

from prometheus_client import CollectorRegistry, Metric
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector

from memesift.home import Home
from memesift.operations.retrain_runs import latest_runs
from memesift.schema.errors import HomeError
from memesift.schema.retrain import Outcome, RetrainRun
from memesift.stats.metrics import drift
from memesift.store.retrain_runs import FAILED

log = logging.getLogger(__name__)

_DRIFT_WINDOW = 1000  # verdicts
_RECENT_RETRAINS = 10


class StoreMetrics(Collector):
    def __init__(self, home: Home, registry: CollectorRegistry) -> None:
        self._home = home
        self._latest: list[Metric] = []
        self._reader = ThreadPoolExecutor(1, "metrics")  # the shared threads may all be waiting for a locked database
        registry.register(self)

    def collect(self) -> list[Metric]:
        return self._latest

    async def refresh(self) -> None:
        try:
            self._latest = await asyncio.get_running_loop().run_in_executor(self._reader, list, self._read())
        except HomeError as error:  # the gateway's own metrics must still be served
            log.error("%s", error)
            self._latest = []

    def _read(self) -> Iterator[Metric]:
        turns, waiting, audit = (
            self._home.retrain_runs,
            self._home.review_queue.waiting().waiting,
            self._home.review_queue.audit(),
        )
        latest = latest_runs(self._home, _RECENT_RETRAINS)  # first, as it marks a killed retrain failed
        outcomes, counted = CounterMetricFamily("memesift_retrains", "Turns.", labels=["outcome"]), turns.outcomes()
        for outcome in (*get_args(Outcome), FAILED):
            outcomes.add_metric([outcome], counted[outcome])
        yield outcomes
        last = turns.last_success()
        yield _gauge(
            "retrain_last_success_timestamp_seconds", "When a turn last ended well.", last.timestamp() if last else None
        )
        description = f"Of the last {_RECENT_RETRAINS} turns, those that failed since one ended well."
        yield _gauge("retrain_failures_in_a_row", description, _failures_in_a_row(latest))

        sizes = GaugeMetricFamily("memesift_review_queue_size", "Questions waiting for people.", labels=["kind"])
        ages = GaugeMetricFamily("memesift_review_queue_age_seconds", "Of the oldest of them.", labels=["kind"])
        for kind, backlog in waiting.items():
            sizes.add_metric([kind], backlog.size)
            ages.add_metric([kind], backlog.oldest_seconds)
        yield from (sizes, ages)
        if self._home.settings.webhook_url:
            unsent = self._home.events.backlog()
            yield _gauge("webhook_backlog", "Events that the webhook has not taken.", unsent.size)
            yield _gauge("webhook_backlog_age_seconds", "Of the oldest of them.", unsent.oldest_seconds)
        yield _gauge("audited_labels", "Audits answered in the last 30 days.", audit.labels)
        yield _gauge("audited_hateful", "Those of them that said hateful.", audit.hateful)
        yield _gauge("audited_precision", "Of `review` and `block` decisions, by the audit.", audit.precision)
        yield _gauge("audited_recall", "Of `review` and `block` decisions, by the audit.", audit.recall)

        first, last_scores = self._home.verdicts.first_and_last_scores(self._home.versions.live() or "", _DRIFT_WINDOW)
        description = (
            f"The Kolmogorov-Smirnov distance between the live version's first and last {_DRIFT_WINDOW} scores."
        )
        yield _gauge("score_drift", description, drift(first, last_scores) if first else None)


def _failures_in_a_row(runs: Sequence[RetrainRun]) -> int:
    """Counts the failed runs since the last successful one. `runs` has the oldest first."""
    finished = [run for run in runs if not run.is_running]
    return len(list(takewhile(lambda run: run.turn is None, reversed(finished))))


def _gauge(name: str, description: str, value: float | None) -> Metric:
    return GaugeMetricFamily(f"memesift_{name}", description, value=math.nan if value is None else value)
