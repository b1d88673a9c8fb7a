"""Gathers the state of the versions and of retraining, for the console's Models page."""

from datetime import UTC, datetime, timedelta

from memesift.home import Home
from memesift.operations.retrain_runs import latest_runs
from memesift.operations.thresholds import thresholds_in_force
from memesift.operations.version_states import version_states
from memesift.operations.versions import rollback_target
from memesift.registry.starter import starter_advice
from memesift.schema.card import ModelCard
from memesift.schema.overview import Overview, ThresholdCurve, ThresholdPoint, VersionSummary
from memesift.schema.policy import HATE
from memesift.schema.version import State, Version
from memesift.stats.thresholds import CUTS, effective_targets, outlook, settings_for
from memesift.store.verdicts import Verdicts

_RUNS = 10
_MIN_MEASURED_TRAFFIC, _ASSUMED_TRAFFIC = 100, 10_000  # memes a day


def overview(home: Home, policy: str = HATE) -> Overview:
    its = home.versions.of(policy)
    versions, earlier = its.all(), rollback_target(its)
    states = version_states(home, versions, policy)
    return Overview(
        policy=policy,
        versions=[_summary(version, states.by_version[version.version]) for version in versions],
        notices=states.notices,
        rollback_to=earlier and earlier.version,
        starter_advice=starter_advice(home, policy),
        runs=latest_runs(home, _RUNS, policy),
        audit=home.review_queue.audit(policy),
        dial=next((_dial(home, each.card) for each in versions if each.live and each.card.is_measured), None),
    )


def _summary(version: Version, state: State) -> VersionSummary:
    row, card = version.model_dump(include={"version", "live", "pruned", "reason"}), version.card
    validation = card.validation if card.is_measured else None
    return VersionSummary(**row, state=state, created=card.created, recipe=card.recipe.name, validation=validation)


def _dial(home: Home, card: ModelCard) -> ThresholdCurve:
    settings, counts = settings_for(card.policy, home.settings), card.held_out_scores
    thresholds, base_rate = thresholds_in_force(home, card.policy), effective_targets(card.recipe, settings).base_rate
    blocked = 0 if thresholds.block is None else outlook(counts, thresholds.block, base_rate, card.traffic_shares).share
    highest = 1 if thresholds.block is None else thresholds.block
    cuts = []
    for threshold in sorted({thresholds.review, *(cut for cut in CUTS.tolist() if 0.001 < cut <= min(highest, 0.999))}):
        precision, recall, share = outlook(counts, threshold, base_rate, card.traffic_shares)
        cuts.append(ThresholdPoint(threshold=threshold, precision=precision, recall=recall, reviewed=share - blocked))
    traffic = settings.memes_per_day or _daily_traffic(home.verdicts)
    budgeted = settings.reviews_per_day is not None
    return ThresholdCurve(
        cuts=cuts,
        thresholds=thresholds,
        base_rate=base_rate,
        memes_per_day=traffic,
        budgeted=budgeted,
        sampled=bool(card.traffic_shares),
    )


def _daily_traffic(verdicts: Verdicts) -> int:
    seen = verdicts.count(datetime.now(UTC) - timedelta(days=1))
    return seen if seen >= _MIN_MEASURED_TRAFFIC else _ASSUMED_TRAFFIC
