"""From scores to `allow`, `review` and `block`."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaincinv

from memesift.schema.card import Thresholds
from memesift.schema.recipe import Policy
from memesift.schema.verdict import Decision

HATEFUL_FROM = 0.5
_CONFIDENCE = 0.95


def decide(score: float, thresholds: Thresholds) -> Decision:
    if thresholds.block is not None and score >= thresholds.block:
        return "block"
    return "review" if score >= thresholds.review else "allow"


def choose_thresholds(scores: NDArray[np.float64], hateful: NDArray[np.bool_], policy: Policy) -> Thresholds:
    """`scores` must be of memes of both classes that the model did not train on."""
    positives, negatives = np.sort(scores[hateful]), np.sort(scores[~hateful])
    # A meme that is called hateful is never allowed unseen, however well the classes part.
    review = min(float(np.quantile(positives, 1 - policy.review_recall, method="lower")), HATEFUL_FROM)
    cuts = positives[positives >= HATEFUL_FROM]
    supported = cuts[_least_precision(cuts, positives, negatives, policy.base_rate) >= policy.block_precision]
    return Thresholds(review=review, block=float(supported[0]) if len(supported) else None)


def _least_precision(
    cuts: NDArray[np.float64], positives: NDArray[np.float64], negatives: NDArray[np.float64], base_rate: float
) -> NDArray[np.float64]:
    """Precision at `base_rate` for each cut, were the false-positive rate at its Clopper-Pearson upper bound."""
    recall = 1 - np.searchsorted(positives, cuts) / len(positives)
    passed = np.searchsorted(negatives, cuts)
    false_rate = np.where(passed, betaincinv(len(negatives) - passed + 1, np.maximum(passed, 1), _CONFIDENCE), 1.0)
    return np.asarray(base_rate * recall / (base_rate * recall + (1 - base_rate) * false_rate))
