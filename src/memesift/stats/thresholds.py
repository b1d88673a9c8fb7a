"""Chooses the thresholds that turn scores into `allow`, `review` and `block`."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaincinv, expit

from memesift.schema.card import ModelCard, ScoreCounts, Thresholds, is_starter
from memesift.schema.policy import HATE, Policy
from memesift.schema.recipes.parts import BaseRecipe, DecisionTargets
from memesift.schema.settings import Settings
from memesift.schema.threshold_choice import ThresholdChoice
from memesift_client.replies import Decision

HATEFUL_FROM = 0.5
CUTS: NDArray[np.float64] = np.concatenate([[0.0], expit(np.arange(-100, 101) / 10)])
"""The candidate thresholds. They are part of the archive format."""
_CONFIDENCE = 0.95
_LOAD_AFTER_NONE = 0.01  # the share of traffic to review if the live version reviews none, so that 0 is not inherited

BUDGET_WINDOW = 2000
"""How many of the latest distinct memes a review budget is measured on."""
LEAST_SCORES = 50
"""Fewer scores than this say too little about a share of traffic."""
_BUDGET_SHARE = 0.05
_FIRST_FLAGS = 100  # until the window is full, this many flags are free, as a small home needs them to learn from


class Outlook(NamedTuple):
    """The expected precision, recall and volume of the memes at or above a threshold."""

    precision: float | None
    """None when no meme scores so high."""
    recall: float
    share: float
    """Their share of all traffic."""


def decide(score: float, thresholds: Thresholds) -> Decision:
    if thresholds.block is not None and score >= thresholds.block:
        return "block"
    return "review" if score >= thresholds.review else "allow"


def lowest_threshold(thresholds: Thresholds) -> float:
    """Returns the score from which a post is no longer allowed."""
    return thresholds.review if thresholds.block is None else min(thresholds.review, thresholds.block)


def count_scores(scores: NDArray[np.float64], violates: NDArray[np.bool_]) -> ScoreCounts:
    """Counts the memes at or above each cut. They must be of both classes, and unseen in training."""
    positives, negatives = (
        len(each) - np.searchsorted(np.sort(each), CUTS) for each in (scores[violates], scores[~violates])
    )
    return ScoreCounts(hateful=positives.tolist(), harmless=negatives.tolist())


def choose_thresholds(counts: ScoreCounts, targets: DecisionTargets) -> Thresholds:
    review = _review_for_recall(counts, targets.review_recall)
    supported = CUTS[
        (CUTS >= HATEFUL_FROM) & (precision_lower_bound(counts, targets.base_rate) >= targets.block_precision)
    ]
    return Thresholds(review=review, block=float(supported[0]) if len(supported) else None)


def _review_for_recall(counts: ScoreCounts, wanted: float) -> float:
    """Returns the highest cut that gives the `wanted` recall, but never more than 0.5."""
    recall, _ = _rates(counts)
    return min(float(CUTS[recall >= wanted][-1]), HATEFUL_FROM)


def review_at_load(
    load: float, scores: NDArray[np.float64], weights: NDArray[np.float64], start: Thresholds, counts: ScoreCounts
) -> float:
    """Returns the threshold that comes closest to sending `load`, a share of all traffic, to review.

    Each score stands for its weight of traffic. Of thresholds that come equally close, the one nearest to `start` wins.
    The result is no lower than it takes to catch every hateful meme of `counts`, as more reviews would find nothing.
    """
    distinct = np.unique(scores)
    choices = np.concatenate([[start.review], CUTS, (distinct[1:] + distinct[:-1]) / 2])
    if counts.hateful:
        choices = choices[choices >= _review_for_recall(counts, 1)]
    unblocked = weights if start.block is None else weights * (scores < start.block)
    misses = np.abs(shares_from(choices, scores, unblocked) - (load or _LOAD_AFTER_NONE)).round(12)
    return float(choices[np.lexsort((np.abs(choices - start.review), misses))[0]])


def shares_from(
    thresholds: NDArray[np.float64], scores: NDArray[np.float64], weights: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Returns the weight of the scores at or above each threshold."""
    return np.asarray((scores >= thresholds[:, None]) @ weights)


def effective_thresholds(card: ModelCard, settings: Settings) -> Thresholds:
    """Returns the version's thresholds, overridden by the operator's settings."""
    settings = settings_for(card.policy, settings)
    targets = effective_targets(card.recipe, settings)
    review, block = card.thresholds.review, card.thresholds.block
    if settings.block_threshold is not None and card.is_calibrated:
        block = None if settings.block_threshold == "never" else settings.block_threshold
    elif card.is_calibrated and targets != card.recipe.decisions and not is_starter(card.version):
        block = choose_thresholds(card.held_out_scores, targets).block
    if settings.review_threshold is not None:
        review = settings.review_threshold
    elif settings.reviews_per_day is not None and settings.memes_per_day and card.is_calibrated:
        budget = settings.reviews_per_day / settings.memes_per_day
        review = review_within(budget, card.held_out_scores, block, targets.base_rate, card.traffic_shares)
    return Thresholds(review=review if block is None else min(review, block), block=block)


def policy_thresholds(
    policy: Policy,
    own: Thresholds,
    settings: Settings,
    recent: Sequence[float] = (),
    choice: ThresholdChoice | None = None,
) -> Thresholds:
    """Applies a policy's action, and an admin's `choice`, to `own`, the effective thresholds of its version.

    `recent` has the version's scores of the latest distinct memes, on which a budget is measured. If there is no
    choice, pass them only for an uncalibrated model, as they then bring in the default budget.
    """
    block, scores = None if policy.action == "escalate" else own.block, np.array(recent)
    if choice is None:
        review = _review_within_budget(own.review, scores, review_budget(policy, settings))
    elif choice.review_threshold is not None:
        review = choice.review_threshold
    elif choice.budget and len(scores) >= LEAST_SCORES:
        review = review_for_budget(choice.budget, scores, np.ones(len(scores)), block)
    else:
        review = own.review
    return Thresholds(review=review if block is None else min(review, block), block=block)


def review_for_budget(
    budget: float, scores: NDArray[np.float64], weights: NDArray[np.float64], block: float | None
) -> float:
    """Returns the lowest threshold that sends no more than `budget`, a share of the scores' weight, to review."""
    highest_first = np.argsort(-scores)
    unblocked = highest_first if block is None else highest_first[scores[highest_first] < block]
    too_many = unblocked[(weights[unblocked].cumsum() / weights.sum()).round(12) > round(budget, 12)]
    return float(np.nextafter(scores[too_many[0]], 1)) if len(too_many) else 0.0


def review_budget(policy: Policy, settings: Settings) -> float:
    """Returns the share of traffic that an uncalibrated model may send to review, if no admin has chosen."""
    if policy.is_urgent:
        return 1.0
    if settings.reviews_per_day is not None and settings.memes_per_day:
        return min(_BUDGET_SHARE, settings.reviews_per_day / settings.memes_per_day)
    return _BUDGET_SHARE


def _review_within_budget(least: float, scores: NDArray[np.float64], budget: float) -> float:
    """Returns the lowest threshold, from `least` up, that flags no more than `budget`, a share of the scores."""
    flagged, affordable = int((scores >= least).sum()), int(budget * len(scores))
    if flagged <= affordable or (flagged < _FIRST_FLAGS and len(scores) < BUDGET_WINDOW):
        return least
    return float(np.nextafter(np.sort(scores)[-affordable - 1], np.inf))


def settings_for(policy: str, settings: Settings) -> Settings:
    """Returns the settings as they apply to a policy. Those of thresholds are `hate`'s, except "never" blocking."""
    if policy == HATE:
        return settings
    unset = dict.fromkeys(("base_rate", "review_threshold", "reviews_per_day"))
    return settings.model_copy(
        update=unset | {"block_threshold": "never" if settings.block_threshold == "never" else None}
    )


def effective_targets(recipe: BaseRecipe, settings: Settings) -> DecisionTargets:
    return recipe.decisions.model_copy(update={"base_rate": settings.base_rate or recipe.decisions.base_rate})


def review_within(
    budget: float, counts: ScoreCounts, block: float | None, base_rate: float, traffic: Sequence[float] | None = None
) -> float:
    """Returns the lowest threshold that sends no more than `budget`, a share of all traffic, to people."""
    blocked = 0.0 if block is None else outlook(counts, block, base_rate, traffic).share
    affordable = CUTS[_shares(counts, base_rate, traffic) - blocked <= budget]
    return float(affordable[0]) if len(affordable) else 1.0


def outlook(counts: ScoreCounts, threshold: float, base_rate: float, traffic: Sequence[float] | None = None) -> Outlook:
    curves = _rates(counts)[0], _shares(counts, base_rate, traffic)
    recall, share = (float(np.interp(threshold, CUTS, curve)) for curve in curves)
    return Outlook(min(base_rate * recall / share, 1) if share else None, recall, share)


def _shares(counts: ScoreCounts, base_rate: float, traffic: Sequence[float] | None) -> NDArray[np.float64]:
    """Returns the share of traffic at or above each cut: measured, or else estimated from held-out memes."""
    recall, false_rate = _rates(counts)
    return np.array(traffic) if traffic else base_rate * recall + (1 - base_rate) * false_rate


def _rates(counts: ScoreCounts) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Returns recall and the false-positive rate at each cut."""
    return np.divide(counts.hateful, counts.hateful[0]), np.divide(counts.harmless, counts.harmless[0])


def precision_lower_bound(counts: ScoreCounts, base_rate: float) -> NDArray[np.float64]:
    """Returns each cut's precision at `base_rate`, using the Clopper-Pearson upper bound of its false positives."""
    recall, _ = _rates(counts)
    flagged = np.array(counts.harmless)
    passed = flagged[0] - flagged
    false_rate = np.where(passed, betaincinv(flagged + 1, np.maximum(passed, 1), _CONFIDENCE), 1.0)
    return np.asarray(base_rate * recall / (base_rate * recall + (1 - base_rate) * false_rate))
