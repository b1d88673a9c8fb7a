"""Logistic regression with bounded coefficients and a prior for each, which scikit-learn's does not offer."""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit

Floats = NDArray[np.float64]


def fit_logistic(
    features: Floats,
    targets: NDArray[np.bool_] | Floats,
    sample_weights: Floats,
    prior_mean: Floats,
    prior_precision: Floats,
    limits: tuple[float, float | None] = (0, None),
) -> Floats:
    """Returns a coefficient within `limits` for each column of `features`, then the intercept. Priors are Gaussian."""
    columns = np.column_stack([features, np.ones(len(features))])

    def loss_and_gradient(weights: Floats) -> tuple[float, Floats]:
        logits, pull = columns @ weights, prior_precision * (weights - prior_mean)
        loss = sample_weights @ (np.logaddexp(0, logits) - targets * logits) + pull @ (weights - prior_mean) / 2
        return loss, (sample_weights * (expit(logits) - targets)) @ columns + pull

    bounds = [limits] * features.shape[1] + [(None, None)]
    # The default `ftol` stops at any step that gains little, which happens along a bound far from the minimum.
    return np.asarray(minimize(loss_and_gradient, prior_mean, jac=True, bounds=bounds, options={"ftol": 0}).x)
