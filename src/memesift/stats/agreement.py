"""Estimates how well moderators agree with each other, and how much a model disagrees with each label."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from memesift.schema.quality import Estimate, Share
from memesift.stats.calibration import calibrate, fit_calibration
from memesift.stats.rates import Rate

_LEAST_FOR_A_SHARE, _LEAST_FOR_ALPHA = 10, 20
_DRAWS = 4000


def share_of(some: int, count: int) -> Share:
    if count < _LEAST_FOR_A_SHARE:
        return Share(some=some, count=count)
    rate = Rate(some, count)
    return Share(some=some, count=count, value=rate.share, interval=rate.interval)


def krippendorffs_alpha(pairs: Sequence[tuple[bool, bool]]) -> Estimate:
    """Takes two people's answers on each meme. Alpha is 1 for perfect agreement, and 0 for that of chance.

    It is undefined until both answers have been given.
    """
    by_violations = np.bincount([sum(pair) for pair in pairs], minlength=3)
    if len(pairs) < _LEAST_FOR_ALPHA or len(pairs) in by_violations[[0, 2]]:
        return Estimate(count=len(pairs))

    from nltk.metrics.agreement import AnnotationTask  # slow to import, and seldom needed

    answers = [(coder, meme, answer) for meme, pair in enumerate(pairs) for coder, answer in enumerate(pair)]
    alpha = AnnotationTask(answers).alpha()
    low, high = alpha_interval(by_violations)
    return Estimate(value=alpha, interval=(min(low, alpha), max(high, alpha)), count=len(pairs))


def alpha_interval(by_violations: NDArray[np.int64]) -> tuple[float, float]:
    """Returns alpha's 95% interval, given how many pairs have none, one and two violating answers.

    It is a Bayesian bootstrap with Jeffreys' prior. A plain bootstrap gives "1 to 1" until somebody disagrees.
    """
    _, split, both = np.random.default_rng(0).dirichlet(by_violations + 0.5, _DRAWS).T
    violating = both + split / 2
    low, high = np.quantile(1 - split / (2 * violating * (1 - violating)), [0.025, 0.975])
    return float(low), float(high)


def label_doubts(logits: NDArray[np.float64], violates: NDArray[np.bool_]) -> NDArray[np.float64]:
    """Returns the probability that each label is wrong, by the logits of a model that did not train on it.

    They are calibrated on these labels, as at the base rate of traffic most violating labels would look wrong.
    """
    if not len(logits):
        return logits
    violating = calibrate(logits, fit_calibration(logits, violates))
    return np.where(violates, 1 - violating, violating)
