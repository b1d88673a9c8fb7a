"""Whether a lower precision gives the answers that fp32 gives."""

import numpy as np
from numpy.typing import NDArray

from memesift.schema.card import Fidelity, Thresholds
from memesift.stats.metrics import auroc
from memesift.stats.thresholds import decide

LEAST_SAME = 0.99
MOST_AUROC_CHANGE = 0.003
MOST_MEAN_CHANGE = 0.02
"""A few memes that are far from every threshold would keep their decisions even under a broken network."""


def fidelity(
    exact: NDArray[np.float64], rounded: NDArray[np.float64], hateful: NDArray[np.bool_], thresholds: Thresholds
) -> Fidelity:
    """From each meme's calibrated score in both precisions."""
    same = np.mean([decide(one, thresholds) == decide(other, thresholds) for one, other in np.c_[exact, rounded]])
    change = auroc(rounded, hateful) - auroc(exact, hateful) if 0 < hateful.sum() < len(hateful) else None
    moved = np.abs(rounded - exact)
    return Fidelity(
        n=len(exact),
        same_decisions=same,
        auroc_change=change,
        mean_score_change=moved.mean(),
        largest_score_change=moved.max(),
        passed=bool(same >= LEAST_SAME and abs(change or 0) <= MOST_AUROC_CHANGE and moved.mean() <= MOST_MEAN_CHANGE),
    )
