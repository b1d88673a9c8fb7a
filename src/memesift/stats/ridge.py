"""Kernel ridge regression, with leave-one-group-out predictions in closed form."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cho_solve, cholesky, solve_triangular

Floats = NDArray[np.float32]

_JITTER = 0.01  # landmarks may be equal


class Ridge(NamedTuple):
    weights: Floats
    """One weight for each landmark."""
    held_out: Floats


def fit_ridge(
    kernel: Floats, among_landmarks: Floats, targets: Floats, shares: Floats, groups: NDArray[np.int64], penalty: float
) -> Ridge:
    """Fits a weight for each landmark, a training row that the others are compared with (Nystrom's method).

    `kernel` is (rows, landmarks), and `shares` are the rows' weights. Time and memory are linear in the rows.

    The held-out values are those of a cross-validation with a fold for every group, at the cost of one fit.
    """
    roots = np.sqrt(shares)
    basis = _factor(among_landmarks, _JITTER)
    rows, targets = solve_triangular(basis, kernel.T * roots, lower=True).T, targets * roots  # Nystrom's features
    factor = _factor(rows.T @ rows, penalty)
    weights = cho_solve((factor, True), targets @ rows)
    residuals = targets - rows @ weights
    whitened = solve_triangular(factor, rows.T, lower=True, overwrite_b=True).T  # its Gram matrix is the hat matrix

    order = np.argsort(groups, kind="stable")
    for group in np.split(order, np.flatnonzero(np.diff(groups[order])) + 1):
        leverage = whitened[group] @ whitened[group].T
        residuals[group] = np.linalg.solve(np.eye(len(group)) - leverage, residuals[group])
    return Ridge(solve_triangular(basis, weights, lower=True, trans="T"), (targets - residuals) / roots)


def _factor(gram: Floats, ridge: float) -> Floats:
    return np.asarray(cholesky(gram + ridge * np.eye(len(gram), dtype=gram.dtype), lower=True, overwrite_a=True))
