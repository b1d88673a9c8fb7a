"""Compares two models on the same memes."""

from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from memesift.schema.retrain import Comparison
from memesift.stats.metrics import auroc, too_few
from memesift.stats.thresholds import HATEFUL_FROM

Scores = NDArray[np.float64]

_RESAMPLES = 1000


def compare(before: Scores, after: Scores, violates: NDArray[np.bool_], groups: NDArray[np.int64]) -> Comparison | None:
    """Bootstraps the gain in AUROC over whole groups of copies. Returns None unless both classes are present."""
    if not 0 < violates.sum() < len(violates):
        return None
    ids, group_of = np.unique(groups, return_inverse=True)
    random, gains = np.random.default_rng(0), []
    models = [_Ranking(scores, violates) for scores in (before, after)]
    for _ in range(_RESAMPLES):
        weights = np.bincount(random.integers(len(ids), size=len(ids)), minlength=len(ids))[group_of]
        if weights[violates].any() and weights[~violates].any():
            gains.append(models[1].auroc(weights) - models[0].auroc(weights))
    low, high = np.quantile(gains, [0.05, 0.95])
    return Comparison(
        n=len(violates),
        positives=int(violates.sum()),
        before=auroc(before, violates),
        after=auroc(after, violates),
        low=low,
        high=high,
    )


class Difference(NamedTuple):
    comparison: Comparison | None
    outcome: Literal["better", "worse", "unclear", "too_few"]
    """How the second model compares with the first, by AUROC."""
    fixed: int
    broken: int
    """`fixed` counts the memes that only the second model gets right, and `broken` those that only the first does."""


def difference(before: Scores, after: Scores, violates: NDArray[np.bool_], groups: NDArray[np.int64]) -> Difference:
    comparison = compare(before, after, violates, groups)
    was_right, is_right = ((scores >= HATEFUL_FROM) == violates for scores in (before, after))
    changed = int((is_right & ~was_right).sum()), int((was_right & ~is_right).sum())
    if comparison is None or too_few(violates):
        return Difference(comparison, "too_few", *changed)
    return Difference(
        comparison, "better" if comparison.low > 0 else "worse" if comparison.high < 0 else "unclear", *changed
    )


class _Ranking:
    """Sorts the scores once, so that the AUROC of a resample with integer weights needs no further sort."""

    def __init__(self, scores: Scores, violates: NDArray[np.bool_]) -> None:
        self._hateful = np.flatnonzero(violates)
        self._harmless = np.flatnonzero(~violates)[np.argsort(scores[~violates])]
        self._below, self._up_to = (
            np.searchsorted(scores[self._harmless], scores[violates], side) for side in ("left", "right")
        )

    def auroc(self, weights: NDArray[np.int64]) -> float:
        passed, violates = np.append(0, weights[self._harmless].cumsum()), weights[self._hateful]
        return float(violates @ (passed[self._below] + passed[self._up_to]) / (2 * violates.sum() * passed[-1]))
