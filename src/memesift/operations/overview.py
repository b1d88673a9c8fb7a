"""Gathers the state of a policy's versions, threshold and retraining, for the console's Models page."""

from memesift.home import Home
from memesift.operations.retrain_runs import latest_runs
from memesift.operations.threshold_curve import threshold_curve
from memesift.operations.thresholds import daily_traffic, recent_scores, threshold_state
from memesift.operations.version_states import version_states
from memesift.operations.versions import rollback_target
from memesift.registry.starter import starter_advice
from memesift.schema.overview import Overview, VersionComparison, VersionSummary
from memesift.schema.policy import HATE
from memesift.schema.retrain import RetrainRun
from memesift.schema.version import State, Version

_RUNS = 10


def overview(home: Home, policy: str = HATE) -> Overview:
    its = home.versions.of(policy)
    versions, earlier = its.all(), rollback_target(its)
    states, made_by = version_states(home, versions, policy), home.retrain_runs.of(policy).challenges()
    threshold, dial = None, None
    if live := next((each.card for each in versions if each.live), None):
        threshold = threshold_state(home, live, recent := recent_scores(home, live))
        dial = threshold_curve(live, threshold.thresholds, recent, daily_traffic(home), home.settings)
    return Overview(
        policy=policy,
        versions=[_summary(each, states.by_version[each.version], made_by.get(each.version)) for each in versions],
        notices=states.notices,
        rollback_to=earlier and earlier.version,
        starter_advice=starter_advice(home, policy),
        runs=latest_runs(home, _RUNS, policy),
        audit=home.review_queue.audit(policy),
        threshold=threshold,
        dial=dial,
    )


def _summary(version: Version, state: State, run: RetrainRun | None) -> VersionSummary:
    row, card = version.model_dump(include={"version", "live", "pruned", "reason"}), version.card
    comparison = None
    if run and run.turn and (gate := run.turn.gate):
        comparison = VersionComparison(against=run.live, fixed=gate.fixed, held_back=gate.held_back)
    return VersionSummary(
        **row,
        state=state,
        created=card.created,
        recipe=card.recipe.name,
        is_measured=card.is_measured,
        is_calibrated=card.is_calibrated,
        comparison=comparison,
    )
