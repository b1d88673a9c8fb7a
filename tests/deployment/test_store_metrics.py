"""What the alerts on retraining read."""

import asyncio
from contextlib import nullcontext
from datetime import UTC, datetime

import pytest
from prometheus_client import CollectorRegistry

from memesift.schema.retrain import RetrainResult, RetrainRun
from memesift.serving.gateway.store_metrics import StoreMetrics


@pytest.mark.parametrize(
    ("history", "failures"),
    [
        ("", 0),
        ("failed skipped", 0),
        ("failed rejected failed failed", 2),
        ("promoted failed running", 1),
        ("promoted failed killed", 2),
        ("promoted killed killed running", 2),
    ],
)
def test_failed_and_killed_turns_count_until_one_ends_well_but_a_running_one_does_not(home, history, failures):
    for ending in history.split():
        run = RetrainRun(started_at=datetime.now(UTC), live="1", seed=0, settings={})
        number = home.retrain_runs.start(run)
        if ending not in ("killed", "running"):
            run.turn = None if ending == "failed" else RetrainResult(outcome=ending, reason="")
            home.retrain_runs.finish(number, run, None)
    registry = CollectorRegistry()
    with home.lock("turn") if history.endswith("running") else nullcontext():
        asyncio.run(StoreMetrics(home, registry).refresh())
    assert registry.get_sample_value("memesift_retrain_failures_in_a_row") == failures
