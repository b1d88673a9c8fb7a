"""From scores to `allow`, `review` and `block`."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaincinv, expit

from memesift.schema.card import ModelCard, ScoreCounts, Thresholds, is_starter
from memesift.schema.recipes.parts import BaseRecipe, Policy
from memesift.schema.settings import Settings
from memesift.schema.verdict import Decision

HATEFUL_FROM = 0.5
CUTS: NDArray[np.float64] = np.concatenate([[0.0], expit(np.arange(-100, 101) / 10)])
"""Where a threshold may be put. They are part of the archive format."""
_CONFIDENCE = 0.95


class Outlook(NamedTuple):
    """What to expect of the memes at or above a threshold, in traffic that is like the held-out memes."""

    precision: float | None
    """None when no held-out meme scores so high."""
    recall: float
    share: float
    """Of all traffic."""


def decide(score: float, thresholds: Thresholds) -> Decision:
    if thresholds.block is not None and score >= thresholds.block:
        return "block"
    return "review" if score >= thresholds.review else "allow"


def count_scores(scores: NDArray[np.float64], hateful: NDArray[np.bool_]) -> ScoreCounts:
    """`scores` must be of memes of both classes that the model did not train on."""
    positives, negatives = (
        len(each) - np.searchsorted(np.sort(each), CUTS) for each in (scores[hateful], scores[~hateful])
    )
    return ScoreCounts(hateful=positives.tolist(), harmless=negatives.tolist())


def choose_thresholds(counts: ScoreCounts, policy: Policy) -> Thresholds:
    recall, _ = _rates(counts)
    # A meme that is called hateful is never allowed unseen, however well the classes part.
    review = min(float(CUTS[recall >= policy.review_recall][-1]), HATEFUL_FROM)
    supported = CUTS[(CUTS >= HATEFUL_FROM) & (least_precision(counts, policy.base_rate) >= policy.block_precision)]
    return Thresholds(review=review, block=float(supported[0]) if len(supported) else None)


def thresholds_in_force(card: ModelCard, settings: Settings) -> Thresholds:
    """The version's own, but for what the operator has set."""
    policy = policy_in_force(card.recipe, settings)
    review, block = card.thresholds.review, card.thresholds.block
    if settings.block_threshold is not None:
        block = None if settings.block_threshold == "never" else settings.block_threshold
    elif policy != card.recipe.decisions and not is_starter(card.version):
        block = choose_thresholds(card.held_out_scores, policy).block
    if settings.review_threshold is not None:
        review = settings.review_threshold
    elif settings.reviews_per_day is not None and settings.memes_per_day:
        budget = settings.reviews_per_day / settings.memes_per_day
        review = review_within(budget, card.held_out_scores, block, policy.base_rate)
    return Thresholds(review=review if block is None else min(review, block), block=block)


def policy_in_force(recipe: BaseRecipe, settings: Settings) -> Policy:
    return recipe.decisions.model_copy(update={"base_rate": settings.base_rate or recipe.decisions.base_rate})


def review_within(budget: float, counts: ScoreCounts, block: float | None, base_rate: float) -> float:
    """The lowest threshold that sends no more than `budget`, a share of all traffic, to people."""
    recall, false_rate = _rates(counts)
    blocked = 0.0 if block is None else outlook(counts, block, base_rate).share
    affordable = CUTS[base_rate * recall + (1 - base_rate) * false_rate - blocked <= budget]
    return float(affordable[0]) if len(affordable) else 1.0


def outlook(counts: ScoreCounts, threshold: float, base_rate: float) -> Outlook:
    recall, false_rate = (float(np.interp(threshold, CUTS, rates)) for rates in _rates(counts))
    share = base_rate * recall + (1 - base_rate) * false_rate
    return Outlook(base_rate * recall / share if share else None, recall, share)


def _rates(counts: ScoreCounts) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Recall and the false-positive rate at each cut."""
    return np.divide(counts.hateful, counts.hateful[0]), np.divide(counts.harmless, counts.harmless[0])


def least_precision(counts: ScoreCounts, base_rate: float) -> NDArray[np.float64]:
    """Precision at `base_rate` for each cut, were the false-positive rate at its Clopper-Pearson upper bound."""
    recall, _ = _rates(counts)
    flagged = np.array(counts.harmless)
    passed = flagged[0] - flagged
    false_rate = np.where(passed, betaincinv(flagged + 1, np.maximum(passed, 1), _CONFIDENCE), 1.0)
    return np.asarray(base_rate * recall / (base_rate * recall + (1 - base_rate) * false_rate))
