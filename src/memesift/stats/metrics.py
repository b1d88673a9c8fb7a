"""Computes metrics of a set of scores, with confidence intervals.

Tests check these against scikit-learn's, which take 4 ms a call: ten seconds over one bootstrap.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from memesift.schema.card import Evaluation
from memesift.stats.rates import Rate
from memesift.stats.thresholds import HATEFUL_FROM

_RESAMPLES = 1000
_BINS = 10
FEW = 10
"""With fewer memes of a class than this, a bootstrap interval is much too narrow."""


def evaluate(scores: NDArray[np.float64], violates: NDArray[np.bool_]) -> Evaluation:
    """Returns each metric, with its 95% percentile-bootstrap interval."""
    point = _metrics(scores, violates)
    random = np.random.default_rng(0)
    draws = (random.integers(len(scores), size=len(scores)) for _ in range(_RESAMPLES))
    resampled = [_metrics(scores[draw], violates[draw]) for draw in draws]
    intervals = {name: np.quantile([r[name] for r in resampled if name in r], [0.025, 0.975]) for name in point}
    return Evaluation(
        n=len(scores),
        positives=int(violates.sum()),
        auroc=point.get("auroc"),
        accuracy=point["accuracy"],
        f1=point["f1"],
        ece=point["ece"],
        intervals={name: (low, high) for name, (low, high) in intervals.items()},
    )


def auroc(scores: NDArray[np.float64], violates: NDArray[np.bool_]) -> float:
    """Returns the probability that a hateful meme scores above a harmless one. A tie counts as half."""
    harmless = np.sort(scores[~violates])
    beaten = [np.searchsorted(harmless, scores[violates], side).mean() for side in ("left", "right")]
    return float(np.mean(beaten) / len(harmless))


def too_few(violates: NDArray[np.bool_]) -> bool:
    return bool(min(violates.sum(), (~violates).sum()) < FEW)


def reliability(scores: NDArray[np.float64], violates: NDArray[np.bool_]) -> list[tuple[float, Rate]]:
    """Returns the mean score and the share of hateful memes in each of ECE's bins that is not empty."""
    bins = _bins(scores)
    return [(float(scores[bins == each].mean()), Rate.among(violates[bins == each])) for each in np.unique(bins)]


def calibration_error(scores: NDArray[np.float64], violates: NDArray[np.bool_]) -> float:
    """Returns ECE: the mean gap between the score and the share of hateful memes, over ten bins of equal width."""
    return float(np.abs(np.bincount(_bins(scores), weights=scores - violates)).sum() / len(scores))


def calibration_error_by_chance(scores: NDArray[np.float64]) -> float:
    """Returns the ECE that sampling noise alone would give on average, if these scores were perfectly calibrated."""
    return float(np.sqrt(2 / np.pi * np.bincount(_bins(scores), weights=scores * (1 - scores))).sum() / len(scores))


def drift(before: Sequence[float], after: Sequence[float]) -> float:
    """Returns the Kolmogorov-Smirnov distance: the largest change in the share of scores under any threshold."""
    below = [np.searchsorted(np.sort(each), [*before, *after], "right") / len(each) for each in (before, after)]
    return float(np.abs(below[0] - below[1]).max())


def _bins(scores: NDArray[np.float64]) -> NDArray[np.int64]:
    return np.asarray(np.minimum((scores * _BINS).astype(int), _BINS - 1))


def _metrics(scores: NDArray[np.float64], violates: NDArray[np.bool_]) -> dict[str, float]:
    predicted = scores >= HATEFUL_FROM
    return ({"auroc": auroc(scores, violates)} if 0 < violates.sum() < len(violates) else {}) | {
        "accuracy": float((predicted == violates).mean()),
        "f1": float(2 * (predicted & violates).sum() / max(predicted.sum() + violates.sum(), 1)),
        "ece": calibration_error(scores, violates),
    }
