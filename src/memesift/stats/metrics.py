"""How good a set of scores is, and how sure that figure is.

Tests hold these equal to scikit-learn's, whose input checks would cost ten seconds over a bootstrap.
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
"""With fewer memes of a class, a bootstrap's interval is much too narrow."""


def evaluate(scores: NDArray[np.float64], hateful: NDArray[np.bool_]) -> Evaluation:
    """Each metric, with its 95% percentile-bootstrap interval."""
    point = _metrics(scores, hateful)
    random = np.random.default_rng(0)
    draws = (random.integers(len(scores), size=len(scores)) for _ in range(_RESAMPLES))
    resampled = [_metrics(scores[draw], hateful[draw]) for draw in draws]
    intervals = {name: np.quantile([r[name] for r in resampled if name in r], [0.025, 0.975]) for name in point}
    return Evaluation(
        n=len(scores),
        positives=int(hateful.sum()),
        auroc=point.get("auroc"),
        accuracy=point["accuracy"],
        f1=point["f1"],
        ece=point["ece"],
        intervals={name: (low, high) for name, (low, high) in intervals.items()},
    )


def auroc(scores: NDArray[np.float64], hateful: NDArray[np.bool_]) -> float:
    """The chance that a hateful meme outscores a harmless one, with a tie as half."""
    harmless = np.sort(scores[~hateful])
    beaten = [np.searchsorted(harmless, scores[hateful], side).mean() for side in ("left", "right")]
    return float(np.mean(beaten) / len(harmless))


def too_few(hateful: NDArray[np.bool_]) -> bool:
    return bool(min(hateful.sum(), (~hateful).sum()) < FEW)


def reliability(scores: NDArray[np.float64], hateful: NDArray[np.bool_]) -> list[tuple[float, Rate]]:
    """For each of ECE's bins that has a meme: its mean score, and the share that is hateful."""
    bins = _bins(scores)
    return [(float(scores[bins == each].mean()), Rate.among(hateful[bins == each])) for each in np.unique(bins)]


def calibration_error(scores: NDArray[np.float64], hateful: NDArray[np.bool_]) -> float:
    """ECE: the mean gap between score and the share that is hateful, over ten bins of equal width."""
    return float(np.abs(np.bincount(_bins(scores), weights=scores - hateful)).sum() / len(scores))


def calibration_error_by_chance(scores: NDArray[np.float64]) -> float:
    """The ECE that so few memes would show on average if these scores were exactly right."""
    return float(np.sqrt(2 / np.pi * np.bincount(_bins(scores), weights=scores * (1 - scores))).sum() / len(scores))


def drift(before: Sequence[float], after: Sequence[float]) -> float:
    """The Kolmogorov-Smirnov distance: the most that the share of scores under any threshold has changed."""
    below = [np.searchsorted(np.sort(each), [*before, *after], "right") / len(each) for each in (before, after)]
    return float(np.abs(below[0] - below[1]).max())


def _bins(scores: NDArray[np.float64]) -> NDArray[np.int64]:
    return np.asarray(np.minimum((scores * _BINS).astype(int), _BINS - 1))


def _metrics(scores: NDArray[np.float64], hateful: NDArray[np.bool_]) -> dict[str, float]:
    called = scores >= HATEFUL_FROM
    return ({"auroc": auroc(scores, hateful)} if 0 < hateful.sum() < len(hateful) else {}) | {
        "accuracy": float((called == hateful).mean()),
        "f1": float(2 * (called & hateful).sum() / max(called.sum() + hateful.sum(), 1)),
        "ece": calibration_error(scores, hateful),
    }
