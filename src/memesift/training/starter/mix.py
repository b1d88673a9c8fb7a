"""Fits what the starter makes of a picture, and how much it believes the picture and the text."""

import numpy as np
from numpy.typing import NDArray

from memesift.decisions.logistic import weigh_evidence
from memesift.decisions.ridge import fit_ridge
from memesift.models.cache import Features
from memesift.models.fusion.pairing import Parts
from memesift.models.fusion.prior import Mix, mixed

Floats = NDArray[np.float64]

_FOLDS = 10
_FIRMNESS = np.array([1, 0.02, 1, 0.01])  # the probe's values are small, so its weight is large


def fit_probe(
    embeddings: Features, hateful: NDArray[np.bool_], groups: NDArray[np.int64], shares: Features, penalty: float
) -> tuple[Features, Features]:
    """A direction among unit embeddings, and each one's value along one that was fitted without its group."""
    centre = embeddings.mean(axis=0)
    centred, targets = embeddings - centre, (hateful - np.average(hateful, weights=shares)).astype(np.float32)
    kernel = centred @ centred.T
    weights, held_out = fit_ridge(kernel, kernel, targets, shares, groups, penalty)
    direction = weights @ centred
    return direction, held_out + centre @ direction


def fit_mix(evidence: Floats, hateful: NDArray[np.bool_], hateful_share: float) -> Mix:
    """It gives a probability in traffic that has `hateful_share`, whatever share these memes have."""
    shares = np.where(hateful, hateful_share / hateful.mean(), (1 - hateful_share) / (~hateful).mean())
    weights = weigh_evidence(np.nan_to_num(evidence), hateful, shares, np.zeros(4), _FIRMNESS)
    return Mix(**dict(zip(Mix.model_fields, weights.round(4), strict=True)))


def fit_mixes(evidence: Floats, hateful: NDArray[np.bool_], text: Mix, hateful_share: float) -> dict[Parts, Mix]:
    picture, both = (fit_mix(each, hateful, hateful_share) for each in (evidence * [1, 1, 0], evidence))
    return {"picture": picture, "text": text, "both": both}


def held_out_logits(
    evidence: Floats, hateful: NDArray[np.bool_], groups: NDArray[np.int64], text: Mix, hateful_share: float
) -> Floats:
    folds, logits = np.unique(groups, return_inverse=True)[1] % _FOLDS, np.zeros(len(hateful))
    for out in (folds == fold for fold in set(folds)):
        logits[out] = mixed(evidence[out], fit_mixes(evidence[~out], hateful[~out], text, hateful_share))
    return logits
