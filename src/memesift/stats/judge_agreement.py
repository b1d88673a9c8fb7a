"""Measures how well a judge agrees with people, and decides whether that is enough for it to settle reviews.

Each of its two answers is measured apart, and by two figures. Where violations are rare, a judge that always says
"allowed" has a high agreement, and only its overreach shows that it clears every violation.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from memesift.schema.quality import Share
from memesift.schema.trust import AnswerRecord
from memesift.stats.agreement import share_of
from memesift.stats.rates import weighted_interval

CONFIDENT_FROM = 0.9
LEAST_AGREEMENT, MOST_OVERREACH = 0.9, 0.2
SAMPLED_SHARE = 0.1
"""Of the memes that a judge may settle, the share that goes to people instead."""
LATEST = 200
"""How many memes each figure looks back over."""

_VERY_LATEST = 30  # a sudden fall shows in these long before it shows in all of the latest


class Comparison(NamedTuple):
    """What the judge and a person said of one meme."""

    answer: bool | None
    """Whether the judge said that it violates. None if it gave no confident answer."""
    violates: bool
    weight: float = 1
    """How many memes it stands for, which is more than one if people answered only some of those like it."""


def confident_answer(probability: float) -> bool | None:
    """Returns whether a probability of a violation says "violates" or "allowed", or None if it is unsure."""
    if max(probability, 1 - probability) < CONFIDENT_FROM:
        return None
    return probability > 0.5


def record_of(answer: bool, comparisons: Sequence[Comparison]) -> AnswerRecord:
    """Takes one comparison for each meme, the newest first.

    An answer is earned when both intervals are wholly on the good side of their limits. It is kept while the estimates
    are, so that one disagreement does not end what has just been earned.
    """
    agreed = [(each.violates == answer, each.weight) for each in comparisons if each.answer == answer]
    overreached = [(each.answer == answer, each.weight) for each in comparisons if each.violates != answer]
    agreement, overreach, lately = _share(agreed[:LATEST]), _share(overreached[:LATEST]), _share(agreed[:_VERY_LATEST])
    is_kept = is_earned = False
    if agreement.interval and overreach.interval and lately.interval:
        is_kept = (agreement.value or 0) >= LEAST_AGREEMENT and (overreach.value or 0) <= MOST_OVERREACH
        is_kept = is_kept and lately.interval[1] >= LEAST_AGREEMENT
        is_earned = is_kept and agreement.interval[0] >= LEAST_AGREEMENT and overreach.interval[1] <= MOST_OVERREACH
    return AnswerRecord(agreement=agreement, overreach=overreach, is_earned=is_earned, is_kept=is_kept)


def _share(outcomes: Sequence[tuple[bool, float]]) -> Share:
    marks, weights = np.array([mark for mark, _ in outcomes], bool), np.array([weight for _, weight in outcomes], float)
    if (plain := share_of(int(marks.sum()), len(marks))).value is None:
        return plain
    weighted = {"value": float(weights[marks].sum() / weights.sum())}
    return plain.model_copy(update=weighted | {"interval": weighted_interval(marks, weights, is_whole=False)})
