"""Fits how much the starter believes a picture and a text."""

import numpy as np
from numpy.typing import NDArray

from memesift.decisions.logistic import weigh_evidence
from memesift.models.fusion.prior import Mix

Floats = NDArray[np.float64]

_FOLDS = 10


def fit_mix(evidence: Floats, hateful: NDArray[np.bool_], hateful_share: float) -> Mix:
    """`evidence` is (memes, 2): the picture's and the text's, with 0 for what a meme lacks.

    The result is a probability in traffic that has `hateful_share`, whatever share these memes have.
    """
    shares = np.where(hateful, hateful_share / hateful.mean(), (1 - hateful_share) / (~hateful).mean())
    picture, text, bias = weigh_evidence(evidence, hateful, shares, np.zeros(3), np.array([1, 1, 0.01])).round(4)
    return Mix(picture=picture, text=text, bias=bias)


def held_out_logits(
    evidence: Floats, hateful: NDArray[np.bool_], groups: NDArray[np.int64], hateful_share: float
) -> Floats:
    folds, logits = np.unique(groups, return_inverse=True)[1] % _FOLDS, np.zeros(len(hateful))
    for fold in set(folds):
        mix = fit_mix(evidence[folds != fold], hateful[folds != fold], hateful_share)
        logits[folds == fold] = evidence[folds == fold] @ [mix.picture, mix.text] + mix.bias
    return logits
