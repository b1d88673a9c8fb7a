"""Measures how far a policy's latest scores have moved from the first scores of its live version."""

from datetime import datetime

from sqlalchemy import Engine

from memesift.schema.policy import HATE, Policy
from memesift.stats.metrics import drift
from memesift.store.policy_figures import first_scored_at, scores_among
from memesift.store.verdicts import Verdicts

WINDOW = 1000  # verdicts


class ScoreDrift:
    def __init__(self, engine: Engine, verdicts: Verdicts) -> None:
        self._engine = engine
        self._verdicts = verdicts
        # By policy, revision and version. Only `hate` has an index of versions, so finding these times is slow.
        self._first_scored: dict[tuple[str, int, str], datetime | None] = {}

    def of(self, policy: Policy, version: str) -> float | None:
        """Returns the Kolmogorov-Smirnov distance, or None if the version has scored no post lately."""
        if policy.name == HATE:
            first, last = self._verdicts.first_and_last_scores(version, WINDOW)
        else:
            first, last = self._first_and_last_scores(policy, version)
        return drift(first, last) if first else None

    def _first_and_last_scores(self, policy: Policy, version: str) -> tuple[list[float], list[float]]:
        key = policy.name, policy.revision, version
        with self._engine.connect() as connection:
            if not (last := scores_among(connection, policy, version, WINDOW, since=None)):
                return [], []
            if not self._first_scored.get(key):
                self._first_scored[key] = first_scored_at(connection, policy, version)
            return scores_among(connection, policy, version, WINDOW, self._first_scored[key]), last
