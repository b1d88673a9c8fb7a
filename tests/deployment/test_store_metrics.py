"""The metrics that are read from the store, and those of each policy."""

import asyncio
from contextlib import nullcontext
from datetime import UTC, datetime

import pytest
from prometheus_client import CollectorRegistry

from memesift.home import Home
from memesift.operations import drift
from memesift.schema.policy import PolicyDefinition
from memesift.schema.retrain import RetrainResult, RetrainRun
from memesift.schema.settings import Settings
from memesift.serving.gateway.metrics import Metrics
from memesift.serving.gateway.store_metrics import StoreMetrics
from tests.support.traffic import scored_meme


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


def test_each_policy_has_its_own_series_and_the_others_count_nothing_twice(either_store):
    home, metrics = Home(Settings.load()), Metrics()
    store_metrics = StoreMetrics(home, metrics.registry)
    for name in ("scams", "self-harm"):
        home.policies.enable(name)
    batch = [
        scored_meme(1, decision="review", others={"scams": "review"}),
        scored_meme(2, others={"self-harm": "review"}),
    ]
    home.traffic.record(batch)
    metrics.count_results(each.verdict for each in batch)
    runs = home.retrain_runs.of("scams")
    runs.finish(
        runs.start(run := RetrainRun(started_at=datetime.now(UTC), live="starter", seed=0, settings={})), run, None
    )
    asyncio.run(store_metrics.refresh())

    def value(name, **labels):
        return metrics.registry.get_sample_value(f"memesift_{name}", labels)

    assert (value("decisions_total", decision="review"), value("score_count")) == (2, 2)
    assert value("review_queue_size", kind="flagged") == 3
    assert (value("retrains_total", outcome="failed"), value("retrain_failures_in_a_row")) == (1, 1)
    for policy in ("hate", "scams", "self-harm"):
        assert value("policy_decisions_total", policy=policy, decision="review") == 1
        assert value("policy_review_queue_size", policy=policy, kind="flagged") == 1
        assert value("policy_retrains_total", policy=policy, outcome="failed") == (policy == "scams")
        assert value("policy_audited_labels", policy=policy) == 0
    urgent = value("policy_review_queue_age_seconds", policy="self-harm", kind="flagged")
    assert value("urgent_review_age_seconds") == urgent > 0
    assert (value("policy_live_version", policy="scams"), value("policy_live_version", policy="gore")) == (0, None)


def test_a_policy_drifts_from_the_first_scores_of_its_version_and_revision(either_store, monkeypatch):
    monkeypatch.setattr(drift, "WINDOW", 4)
    home = Home(Settings.load())
    measure = drift.ScoreDrift(home.engine, home.verdicts).of
    home.traffic.record([scored_meme(seed) for seed in range(5)])
    scams = home.policies.enable("scams")
    assert measure(scams, "1") is None
    for score, expected in ((0.1, 0), (0.1, 0), (0.9, 0.5), (0.9, 1)):
        home.traffic.record([scored_meme(seed, score=score, others={"scams": "allow"}) for seed in range(2)])
        assert measure(scams, "1") == expected
    assert measure(scams, "starter") is None
    assert measure(home.policies.add(PolicyDefinition(name="scams", rule="Adverts."), "a"), "1") is None
