"""Sets a challenger's review threshold so that it sends people as much traffic as the live version does."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from memesift.operations.retrain_data import Labelled, RetrainData, learnt
from memesift.schema.card import ModelCard
from memesift.schema.meme import Meme
from memesift.schema.retrain import LiveAndChallenger
from memesift.schema.settings import Settings
from memesift.scoring.coverage import coverage
from memesift.scoring.scorer import Scorer
from memesift.stats.calibration import calibrate
from memesift.stats.thresholds import (
    CUTS,
    LEAST_SCORES,
    decide,
    effective_targets,
    effective_thresholds,
    review_at_load,
    shares_from,
)
from memesift.training.challenger import Challenger
from memesift.training.retrain.comparison import scores_of
from memesift.training.retrain.traffic_sample import SampledPost
from memesift_client.replies import Decision


class ReviewLoad(NamedTuple):
    card: ModelCard
    """The challenger's card, with its new review threshold."""
    reviewed: LiveAndChallenger | None
    blocked: LiveAndChallenger | None
    sampled: int
    """How many sampled posts the shares were measured on. With 0, labelled memes stood in for traffic."""


def keep_review_load(
    live: Scorer,
    challenger: Challenger,
    data: RetrainData,
    sample: Sequence[SampledPost],
    settings: Settings,
    budget: float = 0,
) -> ReviewLoad:
    """Returns the challenger's card with its new threshold, and the share of traffic that each version flags.

    The load of an uncalibrated model is an accident of its scale. So the challenger to one may raise the load to what
    its own threshold for recall gives, as far as `budget`, a share of traffic.

    A model is overconfident on the memes that it was trained on. So for those, the challenger's held-out scores are
    used, and the decisions that the posts got when they arrived stand in for the live version's.
    """
    card, known = challenger.card, {each.meme.key for each in learnt(data.live_examples)}
    sample = sample if len(sample) >= LEAST_SCORES else []
    if sample:
        memes, weights = [post.meme for post in sample], np.array([post.weight for post in sample])
    elif not data.can_evaluate(settings.gate_least):  # nothing can stand in for traffic
        return ReviewLoad(card, None, None, 0)
    else:
        memes, weights = _labels_as_traffic(challenger, data, known, effective_targets(card.recipe, settings).base_rate)
    weights = weights / weights.sum()
    # A meme that cannot be judged goes to review at any threshold, so it is no part of the load that a threshold sets.
    judged = weights * np.array([coverage(meme, live.languages).can_be_judged for meme in memes])

    given = {post.meme.key: post.decision for post in sample if post.meme.key in known}
    by_live = np.array(
        [
            given.get(meme.key, decide(score, live.thresholds))
            for meme, score in zip(memes, scores_of(live, memes), strict=True)
        ]
    )
    scores, own = _unseen_scores(challenger, memes, settings), card.thresholds
    start = own.model_copy(update={"block": effective_thresholds(card, settings).block})
    own_load = judged[np.array([decide(score, start) for score in scores]) == "review"].sum()
    load = max(judged[by_live == "review"].sum(), min(own_load, budget))
    review = review_at_load(load, scores, judged, start, card.held_out_scores)
    shares = shares_from(CUTS, scores, judged).round(6).tolist() if sample else None
    card = card.model_copy(update={"thresholds": own.model_copy(update={"review": review}), "traffic_shares": shares})

    in_force = effective_thresholds(card, settings)
    by_challenger = np.array([decide(score, in_force) for score in scores])

    def share(decision: Decision, weights: NDArray[np.float64]) -> LiveAndChallenger:
        return LiveAndChallenger(
            live=weights[by_live == decision].sum(), challenger=weights[by_challenger == decision].sum()
        )

    return ReviewLoad(card, share("review", judged), share("block", weights) if sample else None, len(sample))


def _labels_as_traffic(
    challenger: Challenger, data: RetrainData, known: set[str], base_rate: float
) -> tuple[list[Meme], NDArray[np.float64]]:
    """Returns the labelled memes that the live version did not learn from, weighted to the base rate."""
    sets = data.fixed, data.held_back, Labelled(challenger.fitted.memes, challenger.fitted.violates)
    pairs = [pair for each in sets for pair in zip(each.memes, each.violates, strict=True) if pair[0].key not in known]
    violates = np.array([label for _, label in pairs])
    return [meme for meme, _ in pairs], np.where(
        violates, base_rate / violates.sum(), (1 - base_rate) / (~violates).sum()
    )


def _unseen_scores(challenger: Challenger, memes: Sequence[Meme], settings: Settings) -> NDArray[np.float64]:
    fitted, card = challenger.fitted, challenger.card
    logits = {**dict(zip((meme.key for meme in fitted.memes), fitted.logits, strict=True)), **fitted.pseudo_logits}
    scores = dict(zip(logits, calibrate(np.array([*logits.values()]), card.calibration), strict=True))
    others = [meme for meme in memes if meme.key not in scores]
    scorer = Scorer.of(challenger.model, card, settings)
    scores.update(zip((meme.key for meme in others), scores_of(scorer, others), strict=True))
    return np.array([scores[meme.key] for meme in memes])
