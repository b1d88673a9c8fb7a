"""Measures a judge on people's labels, and selects which of its answers a model may train on."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from memesift.matching.label_rules import are_among, first_copies
from memesift.schema.meme import Example, Meme
from memesift.schema.retrain import JudgeAccuracy
from memesift.stats.metrics import too_few
from memesift.stats.pseudo_labels import Funnel, Selected, would_leak
from memesift.stats.splits import is_held_back

_CHANCE = 0.5
_ONE_SIDED_95 = 1.645


class Offered(NamedTuple):
    """One of the judge's answers."""

    meme: Meme
    violates: bool
    sender: str | None = None
    is_doubtful: bool = False
    """Whether the judge saw only part of the meme, or the meme may have told it what to say."""
    is_from_traffic: bool = True


def judge_accuracy(answers: NDArray[np.bool_], violates: NDArray[np.bool_]) -> JudgeAccuracy | None:
    """Compares a judge's answers with people's labels of the same memes. Returns None without both classes.

    Accuracy is balanced, so that a judge that always says no is at chance however rare violations are. The bounds
    come from each class's Jeffreys posterior, which stays wide when a few answers are all right.

    Labels on only one of a judge's two answers put any judge at chance, so they cannot refuse it.
    """
    sizes = np.array([violates.sum(), (~violates).sum()])
    if not sizes.all():
        return None
    right = np.array([answers[violates].sum(), (~answers[~violates]).sum()])
    means = (right + 0.5) / (sizes + 1)
    margin = _ONE_SIDED_95 * np.sqrt((means * (1 - means) / (sizes + 2)).sum()) / 2
    low, high = max(float(means.mean() - margin), 0), float(means.mean() + margin)
    are_enough = not (too_few(violates) or too_few(answers))
    return JudgeAccuracy(
        n=len(violates),
        balanced=float((right / sizes).mean()),
        low=low,
        is_refused=high < _CHANCE or (are_enough and low <= _CHANCE),
    )


def select_answers(
    offered: Sequence[Offered], labelled: Sequence[Example], per_sender: int, reserved_share: float
) -> Selected:
    """Filters the answers, and returns the rest as pseudo-labels.

    A label cannot evaluate a version that has learnt its meme. So the `reserved_share` of traffic whose labels would be
    held back is not learnt, or a judge that answers before the moderators would leave the gate with no labels.
    """
    funnel = Funnel(offered)
    remaining = funnel.remaining
    funnel.drop("labelled", are_among(funnel.memes, (example.meme for example in labelled)).tolist())
    funnel.drop("repeated", [first != place for place, first in enumerate(first_copies(funnel.memes))])
    funnel.drop("doubtful", [each.is_doubtful for each in remaining])
    funnel.drop("copy_of_a_judge", would_leak(funnel.memes, labelled))
    funnel.drop("reserved", [each.is_from_traffic and is_held_back(each.meme, reserved_share) for each in remaining])
    funnel.cap("sender_cap", lambda each: each.sender, lambda each: per_sender if each.sender else np.inf)
    return Selected([Example(each.meme, each.violates, source="judge") for each in remaining], funnel.fell)
