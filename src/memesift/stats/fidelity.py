"""Checks whether a lower precision gives the same answers as fp32."""

import numpy as np
from numpy.typing import NDArray

from memesift.schema.card import Fidelity, Thresholds
from memesift.stats.metrics import auroc
from memesift.stats.thresholds import decide

MIN_SAME_DECISIONS = 0.99
MAX_AUROC_CHANGE = 0.003
MAX_MEAN_CHANGE = 0.02
"""Scores are compared too, as memes far from every threshold keep their decisions even under a broken network."""


def fidelity(
    exact: NDArray[np.float64], rounded: NDArray[np.float64], violates: NDArray[np.bool_], thresholds: Thresholds
) -> Fidelity:
    """Compares each meme's calibrated score in fp32, `exact`, with its score in the lower precision, `rounded`."""
    same = np.mean([decide(one, thresholds) == decide(other, thresholds) for one, other in np.c_[exact, rounded]])
    change = auroc(rounded, violates) - auroc(exact, violates) if 0 < violates.sum() < len(violates) else None
    moved = np.abs(rounded - exact)
    return Fidelity(
        n=len(exact),
        same_decisions=same,
        auroc_change=change,
        mean_score_change=moved.mean(),
        largest_score_change=moved.max(),
        passed=bool(
            same >= MIN_SAME_DECISIONS and abs(change or 0) <= MAX_AUROC_CHANGE and moved.mean() <= MAX_MEAN_CHANGE
        ),
    )
