"""Finds the labels that a challenger disagrees with, by scores that it gave without having trained on them."""

from scipy.special import logit

from memesift.operations.retrain_data import Labelled
from memesift.schema.meme import Meme
from memesift.scoring.scorer import Scorer
from memesift.stats.agreement import label_doubts
from memesift.training.fit import Fitted
from memesift.training.retrain.comparison import scores_of


def held_out_doubts(challenger: Scorer, fitted: Fitted, held_back: Labelled) -> list[tuple[Meme, bool, float]]:
    """Returns each meme with its label's answer, and the probability that this answer is wrong."""
    unseen = logit(scores_of(challenger, held_back.memes).clip(1e-9, 1 - 1e-9))
    return [
        each
        for labelled, logits in ((fitted, fitted.logits), (held_back, unseen))
        for each in zip(labelled.memes, labelled.violates, label_doubts(logits, labelled.violates), strict=True)
    ]
