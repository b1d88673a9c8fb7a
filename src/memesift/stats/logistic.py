"""Logistic regression on a few columns of evidence, none of which may count against what it says."""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit

Floats = NDArray[np.float64]


def weigh_evidence(
    evidence: Floats, hateful: NDArray[np.bool_], shares: Floats, expected: Floats, firmness: Floats
) -> Floats:
    """A weight of zero or more for each column of `evidence`, then a bias.

    A row counts for its share. Each result has a Gaussian prior, of mean `expected` and precision `firmness`.
    """
    columns = np.column_stack([evidence, np.ones(len(evidence))])

    def loss_and_gradient(weights: Floats) -> tuple[float, Floats]:
        logits, pull = columns @ weights, firmness * (weights - expected)
        loss = shares @ (np.logaddexp(0, logits) - hateful * logits) + pull @ (weights - expected) / 2
        return loss, (shares * (expit(logits) - hateful)) @ columns + pull

    bounds = [(0, None)] * evidence.shape[1] + [(None, None)]
    # By default it also stops at any step that gains little, as one along a bound can do far from the minimum.
    return np.asarray(minimize(loss_and_gradient, expected, jac=True, bounds=bounds, options={"ftol": 0}).x)
