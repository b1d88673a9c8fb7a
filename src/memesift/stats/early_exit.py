"""Fits the early exit, which lets a post stop at a cheap estimate of its logit if that is far below the threshold."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from memesift.schema.early_exit import Estimator, Exit, Exits, Shortcut
from memesift.stats.fidelity import MAX_AUROC_CHANGE, MIN_SAME_DECISIONS
from memesift.stats.metrics import auroc

Floats = NDArray[np.float64]
Estimates = Mapping[str, Floats]
"""An estimator's output for each meme, by the parts that it is for. It is NaN for a meme that lacks those parts."""

LEAST_MEMES = 100

# The share of the allowed memes that must stop. A small picture costs two fifths of a full one, which is wasted on a
# post that any policy is unsure of. Skipping the text tower wastes nothing.
_LEAST_STOPPED: dict[Shortcut, float] = {"small_picture": 0.75, "no_text_tower": 0.25}
_LEAST_FLAGGED = 20
_DEVIATIONS = 2.58  # a meme right at the threshold stops once in 200 at each estimator, and one above it less often
_TINY = 1e-9


class Expected(NamedTuple):
    logits: Floats
    upper: Floats
    """The logits with their margins added. It is infinite for a meme that has no exit."""


def fit_exits(estimates: Mapping[Estimator, Estimates], full: Floats, threshold: float) -> Exits:
    """Fits an exit for each estimator and each kind of parts that enough memes have. `threshold` is a logit."""
    exits: Exits = {}
    for estimator, by_parts in estimates.items():
        has_one_estimate = sum(~np.isnan(each) for each in by_parts.values()) == 1
        rows = {parts: has_one_estimate & ~np.isnan(each) for parts, each in by_parts.items()}
        exits[estimator] = {
            parts: fit_exit(by_parts[parts][its], full[its], threshold)
            for parts, its in rows.items()
            if its.sum() >= LEAST_MEMES and _vary_together(by_parts[parts][its], full[its])
        }
    return exits


def fit_exit(estimated: Floats, full: Floats, threshold: float) -> Exit:
    """Fits the line by least squares, and then finds the margin.

    A second regression, on all the memes, gives the spread of the estimates for a meme whose full logit is at the
    threshold. The margin is not fitted to the flagged memes, which are few, so they can test it.
    """
    slope, intercept = np.polyfit(estimated, full, 1)
    expected = slope * estimated + intercept
    reverse = np.polyfit(full, expected, 1)
    cutoff = np.polyval(reverse, threshold) - _DEVIATIONS * np.std(expected - np.polyval(reverse, full))
    return Exit(slope=slope, intercept=intercept, margin=max(threshold - cutoff, 0) + _TINY)


def expect(exits: Mapping[str, Exit], estimates: Estimates) -> Expected:
    """Returns the expected logits. Of a meme's estimates for several parts, the highest counts."""
    logits, upper = [], []
    for parts, estimated in estimates.items():
        its = exits.get(parts, Exit(slope=1, intercept=0, margin=np.inf))
        logits.append(its.slope * estimated + its.intercept)
        upper.append(logits[-1] + its.margin)
    highest = np.fmax.reduce(upper)
    return Expected(np.fmax.reduce(logits), np.where(np.isfinite(highest), highest, np.inf))


def stop_early(exits: Exits, estimates: Mapping[Estimator, Estimates], threshold: float) -> Floats:
    """Returns the logit with which each meme stops, or NaN for one that needs the full model."""
    tried = [expect(its, estimates[name]) for name, its in exits.items()]
    return np.select([each.upper < threshold for each in tried], [each.logits for each in tried], np.nan)


def auroc_change(early: Floats, full: Floats, violates: Floats) -> float | None:
    """`early` is from `stop_early`. `violates` is 0 or 1, or NaN for a meme that must not count."""
    known = ~np.isnan(violates)
    if len(set(labels := violates[known].astype(bool))) < 2:
        return None
    return auroc(np.where(np.isnan(early), full, early)[known], labels) - auroc(full[known], labels)


def passes(shortcut: Shortcut, stopped: NDArray[np.bool_], flagged: NDArray[np.bool_], change: float | None) -> bool:
    """Returns whether a shortcut saves time, keeps the flagged memes, and loses no more AUROC than a precision may."""
    saves_time = stopped.sum() > _LEAST_STOPPED[shortcut] * (~flagged).sum()
    keeps_the_flagged = (
        flagged.sum() >= _LEAST_FLAGGED and (stopped & flagged).sum() <= (1 - MIN_SAME_DECISIONS) * flagged.sum()
    )
    return bool(saves_time and keeps_the_flagged and (change or 0) >= -MAX_AUROC_CHANGE)


def _vary_together(estimated: Floats, full: Floats) -> bool:
    return bool(np.cov(estimated, full)[0, 1] > _TINY)
