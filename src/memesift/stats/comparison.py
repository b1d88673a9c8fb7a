"""Two models on the same memes."""

from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from memesift.schema.retrain import Comparison
from memesift.stats.metrics import auroc, too_few
from memesift.stats.thresholds import HATEFUL_FROM

Scores = NDArray[np.float64]

_RESAMPLES = 1000


def compare(before: Scores, after: Scores, hateful: NDArray[np.bool_], groups: NDArray[np.int64]) -> Comparison | None:
    """None unless both classes are there. Groups are drawn whole, as copies are not independent."""
    if not 0 < hateful.sum() < len(hateful):
        return None
    ids, group_of = np.unique(groups, return_inverse=True)
    random, gains = np.random.default_rng(0), []
    models = [_Ranking(scores, hateful) for scores in (before, after)]
    for _ in range(_RESAMPLES):
        times = np.bincount(random.integers(len(ids), size=len(ids)), minlength=len(ids))[group_of]
        if times[hateful].any() and times[~hateful].any():
            gains.append(models[1].auroc(times) - models[0].auroc(times))
    low, high = np.quantile(gains, [0.05, 0.95])
    return Comparison(
        n=len(hateful),
        positives=int(hateful.sum()),
        before=auroc(before, hateful),
        after=auroc(after, hateful),
        low=low,
        high=high,
    )


class Difference(NamedTuple):
    comparison: Comparison | None
    outcome: Literal["better", "worse", "unclear", "too_few"]
    """Of the second model, by AUROC."""
    fixed: int
    broken: int
    """The memes that only the second model calls rightly, and those that only the first does."""


def difference(before: Scores, after: Scores, hateful: NDArray[np.bool_], groups: NDArray[np.int64]) -> Difference:
    found = compare(before, after, hateful, groups)
    was_right, is_right = ((scores >= HATEFUL_FROM) == hateful for scores in (before, after))
    changed = int((is_right & ~was_right).sum()), int((was_right & ~is_right).sum())
    if found is None or too_few(hateful):
        return Difference(found, "too_few", *changed)
    return Difference(found, "better" if found.low > 0 else "worse" if found.high < 0 else "unclear", *changed)


class _Ranking:
    """Sorted once, for the AUROC of any resample."""

    def __init__(self, scores: Scores, hateful: NDArray[np.bool_]) -> None:
        self._hateful = np.flatnonzero(hateful)
        self._harmless = np.flatnonzero(~hateful)[np.argsort(scores[~hateful])]
        self._below, self._up_to = (
            np.searchsorted(scores[self._harmless], scores[hateful], side) for side in ("left", "right")
        )

    def auroc(self, times: NDArray[np.int64]) -> float:
        passed, hateful = np.append(0, times[self._harmless].cumsum()), times[self._hateful]
        return float(hateful @ (passed[self._below] + passed[self._up_to]) / (2 * hateful.sum() * passed[-1]))
