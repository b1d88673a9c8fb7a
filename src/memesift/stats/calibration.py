"""Platt scaling, which turns a model's logit into a calibrated probability."""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import brentq
from scipy.special import expit, logit

from memesift.schema.card import Calibration
from memesift.stats.logistic import fit_logistic

_SLOPES = (0.01, 100.0)  # positive, so that calibration never reorders memes
_EPSILON = 1e-12


def fit_calibration(logits: NDArray[np.float64], violates: NDArray[np.bool_]) -> Calibration:
    """Fits the slope and intercept. `logits` must come from memes that the model did not train on."""
    # Platt's softened targets keep the fit finite when the classes do not overlap.
    positives, negatives = violates.sum(), (~violates).sum()
    targets = np.where(violates, (positives + 1) / (positives + 2), 1 / (negatives + 2))
    weights, no_prior = np.ones(len(logits)), np.zeros(2)
    slope, intercept = fit_logistic(logits[:, None], targets, weights, np.array([1.0, 0.0]), no_prior, _SLOPES)
    return Calibration(slope=slope, intercept=intercept)


def calibrate(logits: NDArray[np.float64], calibration: Calibration) -> NDArray[np.float64]:
    return np.asarray(expit(calibration.slope * logits + calibration.intercept))


def uncalibrate(score: float, calibration: Calibration) -> float:
    """Returns the logit that gets this score."""
    return float((logit(np.clip(score, _EPSILON, 1 - _EPSILON)) - calibration.intercept) / calibration.slope)


def at_base_rate(logits: NDArray[np.float64], base_rate: float) -> NDArray[np.float64]:
    """Returns probabilities, with all odds scaled by one factor so that their mean is `base_rate`."""
    reach = np.abs(logits).max() + 30
    return np.asarray(expit(logits + brentq(lambda shift: expit(logits + shift).mean() - base_rate, -reach, reach)))
