"""Computes precision, recall and the false-positive rate at a threshold."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaincinv


class Rate(NamedTuple):
    some: int
    of: int

    @classmethod
    def among(cls, marks: NDArray[np.bool_]) -> Self:
        return cls(int(marks.sum()), len(marks))

    @property
    def share(self) -> float:
        return self.some / self.of

    @property
    def interval(self) -> tuple[float, float]:
        """Returns the 95% Clopper-Pearson interval. Unlike a bootstrap interval, it is wide for 0 of 3."""
        rest = self.of - self.some
        low = betaincinv(self.some, rest + 1, 0.025) if self.some else 0
        high = betaincinv(self.some + 1, rest, 0.975) if rest else 1
        return float(low), float(high)


def weighted_interval(marks: NDArray[np.bool_], weights: NDArray[np.float64], is_whole: bool) -> tuple[float, float]:
    """Returns the 95% interval of the marked share of the weight, from Kish's effective sample size.

    A sample that `is_whole` is the entire population, so its share is exact.
    """
    if not len(marks):
        return 0, 1
    share, size = float(weights[marks].sum() / weights.sum()), round(weights.sum() ** 2 / (weights**2).sum())
    low, high = (share, share) if is_whole else Rate(round(share * size), size).interval
    return min(low, share), max(high, share)


class Cut(NamedTuple):
    """The rates that result from flagging the memes at or above a threshold."""

    threshold: float
    flagged: Rate
    precision: Rate
    recall: Rate
    false_positives: Rate

    def precision_at(self, base_rate: float) -> float | None:
        """Returns the precision if `base_rate` of memes were hateful, or None without both classes and a flag."""
        if not (self.recall.of and self.false_positives.of and self.flagged.some):
            return None
        caught = base_rate * self.recall.share
        return caught / (caught + (1 - base_rate) * self.false_positives.share)


def cut_at(threshold: float, scores: NDArray[np.float64], violates: NDArray[np.bool_]) -> Cut:
    flagged = scores >= threshold
    return Cut(threshold, *map(Rate.among, (flagged, violates[flagged], flagged[violates], flagged[~violates])))
