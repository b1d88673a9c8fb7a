"""The metrics of retraining, review and drift. Other processes change them, so each scrape reads the store.

A metric whose name starts with `policy_` has a series for each policy. The others cover the whole home, or `hate`
where figures of several policies cannot be combined, so that no query counts anything twice.
"""

import asyncio
import logging
import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import product, takewhile
from typing import get_args

from prometheus_client import CollectorRegistry, Metric
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector

from memesift.home import Home
from memesift.operations.drift import WINDOW, ScoreDrift
from memesift.operations.retrain_runs import latest_runs
from memesift.review.raid_watch import RAISED
from memesift.schema.errors import HomeError
from memesift.schema.policy import HATE, Policy
from memesift.schema.retrain import Outcome, RetrainRun
from memesift.schema.review import TASK_KINDS
from memesift.schema.trust import AnswerName
from memesift.store.retrain_runs import FAILED
from memesift.store.versions import number_of

log = logging.getLogger(__name__)

_RECENT_RETRAINS = 10
_OUTCOMES = (*get_args(Outcome), FAILED)


class StoreMetrics(Collector):
    def __init__(self, home: Home, registry: CollectorRegistry) -> None:
        self._home = home
        self._drift = ScoreDrift(home.engine, home.verdicts)
        self._latest: list[Metric] = []
        self._reader = ThreadPoolExecutor(1, "metrics")  # the shared threads may all be waiting for a locked database
        self.enabled_policies: list[str] = []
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
        policies = self._home.policies.all()
        enabled = [each for each in policies if each.enabled]
        self.enabled_policies = [each.name for each in enabled]
        yield from self._retrains(policies)
        yield from self._queue([each.name for each in policies if each.is_urgent])
        yield from self._copies()
        yield from self._audits()
        yield from self._versions(enabled)
        yield from self._settling()
        if self._home.settings.webhook_url:
            unsent = self._home.events.backlog()
            yield _gauge("webhook_backlog", "Events that the webhook has not taken.", unsent.size)
            yield _gauge("webhook_backlog_age_seconds", "Of the oldest of them.", unsent.oldest_seconds)
        if self._home.settings.judge_url:
            status = self._home.judging.status()
            yield _gauge("judge_budget", "The setting judge_per_day.", self._home.settings.judge_per_day)
            yield _gauge("judge_budget_spent", "Requests to the judge since midnight in UTC.", status.spent)
            yield _gauge("judge_failures_in_a_row", "Requests that failed since its last answer.", status.failures)

    def _retrains(self, policies: Sequence[Policy]) -> Iterator[Metric]:
        # The latest runs are read first, as that marks a killed retrain failed.
        failures = {
            name: _failures_in_a_row(latest_runs(self._home, _RECENT_RETRAINS, name)) for name in self.enabled_policies
        }
        runs = {each.name: self._home.retrain_runs.of(each.name) for each in policies}
        counts = {name: its.outcomes() for name, its in runs.items()}
        in_all, by_policy = (
            CounterMetricFamily("memesift_retrains", "Retrain runs of all policies.", labels=["outcome"]),
            CounterMetricFamily("memesift_policy_retrains", "Retrain runs.", labels=["policy", "outcome"]),
        )
        total = sum(counts.values(), Counter[str]())
        for outcome in _OUTCOMES:
            in_all.add_metric([outcome], total[outcome])
            for name in self.enabled_policies:
                by_policy.add_metric([name, outcome], counts[name][outcome])
        yield from (in_all, by_policy)
        last = max(filter(None, (its.last_success() for its in runs.values())), default=None)
        description = "When a run of any policy last ended well."
        yield _gauge("retrain_last_success_timestamp_seconds", description, last.timestamp() if last else None)
        description = f"Of a policy's last {_RECENT_RETRAINS} runs, those that failed since one ended well."
        yield _by_policy("retrain_failures_in_a_row", description, failures)
        yield _gauge("retrain_failures_in_a_row", "The highest of any policy.", max(failures.values()))

    def _queue(self, urgent: Sequence[str]) -> Iterator[Metric]:
        backlog = self._home.review_queue.backlog()
        for name, description, field, combine in (
            ("review_queue_size", "Review tasks that wait for people.", "size", sum),
            ("review_queue_age_seconds", "Of the oldest of them.", "oldest_seconds", max),
        ):
            in_all = GaugeMetricFamily(f"memesift_{name}", description, labels=["kind"])
            by_policy = GaugeMetricFamily(f"memesift_policy_{name}", description, labels=["policy", "kind"])
            for kind in TASK_KINDS:
                values = {policy: getattr(waiting[kind], field) for policy, waiting in backlog.items()}
                in_all.add_metric([kind], combine(values.values()))
                for policy, value in values.items():
                    by_policy.add_metric([policy, kind], value)
            yield from (in_all, by_policy)
        ages = (
            backlog[name][kind].oldest_seconds for name in urgent if name in backlog for kind in ("flagged", "report")
        )
        yield _gauge(
            "urgent_review_age_seconds", "Of the oldest flag or report of an urgent policy.", max(ages, default=0)
        )

    def _copies(self) -> Iterator[Metric]:
        yield _gauge("raids_open", "Raids that wait for review.", self._home.raids.count_open())
        yield CounterMetricFamily("memesift_raids_raised", "Raids.", value=self._home.audit_log.count(RAISED))
        description = "Pictures that may be copies of one in quarantine, and wait for an admin."
        yield _gauge("quarantines_held", description, self._home.quarantines.count_held())

    def _audits(self) -> Iterator[Metric]:
        audits = {name: self._home.review_queue.audit(name) for name in {HATE, *self.enabled_policies}}
        for field, name, description in (
            ("labels", "audited_labels", "Audits answered in the last 30 days."),
            ("hateful", "audited_violations", "Those of them that found a violation."),
            ("precision", "audited_precision", "Of `review` and `block` decisions, by the audit."),
            ("recall", "audited_recall", "Of `review` and `block` decisions, by the audit."),
        ):
            yield _gauge(f"audited_{field}", f"For hate: {description}", getattr(audits[HATE], field))
            yield _by_policy(name, description, {each: getattr(audits[each], field) for each in self.enabled_policies})

    def _settling(self) -> Iterator[Metric]:
        prefix, by = "memesift_policy_judge", ["policy", "answer"]
        settled = CounterMetricFamily(f"{prefix}_settled", "Reviews that the judge has settled.", labels=by)
        ended = GaugeMetricFamily(f"{prefix}_stepped_back", "1 if it has stopped settling them by itself.", labels=by)
        grants = {(each.policy, each.answer): each for each in self._home.judge_trust.grants()}
        for labels in product(self.enabled_policies, get_args(AnswerName)):
            grant = grants.get(labels)
            settled.add_metric(labels, grant.settled if grant else 0)
            ended.add_metric(labels, bool(grant and grant.stepped_back))
        yield from (settled, ended)

    def _versions(self, enabled: Sequence[Policy]) -> Iterator[Metric]:
        live = {each.name: self._home.versions.of(each.name).live() for each in enabled}
        numbers = {name: number_of(version) if version else None for name, version in live.items()}
        yield _by_policy("live_version", "The version that is live: 0 for the starter, NaN for none.", numbers)
        drifts = {each.name: self._drift.of(each, live[each.name] or "") for each in enabled}
        description = f"The Kolmogorov-Smirnov distance between the live version's first and last {WINDOW} scores."
        yield _by_policy("score_drift", description, drifts)
        yield _gauge("score_drift", f"For hate: {description}", drifts.get(HATE))


def _failures_in_a_row(runs: Sequence[RetrainRun]) -> int:
    """Counts the failed runs since the last successful one. `runs` has the oldest first."""
    finished = [run for run in runs if not (run.is_running or run.cancelled_by)]
    return len(list(takewhile(lambda run: run.turn is None, reversed(finished))))


def _gauge(name: str, description: str, value: float | None) -> Metric:
    return GaugeMetricFamily(f"memesift_{name}", description, value=math.nan if value is None else value)


def _by_policy(name: str, description: str, values: Mapping[str, float | None]) -> Metric:
    family = GaugeMetricFamily(f"memesift_policy_{name}", description, labels=["policy"])
    for policy, value in values.items():
        family.add_metric([policy], math.nan if value is None else value)
    return family
