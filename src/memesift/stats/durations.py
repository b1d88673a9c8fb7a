"""Sorts durations into bins that can be added up across days, and estimates quantiles from those bins."""

import math
from collections.abc import Mapping
from itertools import accumulate

_GROWTH = 1.2  # of each bin over the one before. Stored counts depend on it


def bin_of(seconds: float) -> int:
    """Returns the bin whose `seconds_of` is within 10% of a duration. Anything under a second counts as one."""
    return round(math.log(max(seconds, 1), _GROWTH))


def seconds_of(number: int) -> float:
    return _GROWTH**number


def quantile(bins: Mapping[int, int], share: float) -> float | None:
    """Returns the shortest time within which `share` of the durations ended, or None if there are none."""
    numbers, wanted = sorted(bins), share * sum(bins.values())
    reached = zip(numbers, accumulate(bins[number] for number in numbers), strict=True)
    return next((round(seconds_of(number), 1) for number, count in reached if count and count >= wanted), None)
