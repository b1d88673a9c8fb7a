import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import rbf_kernel

from memesift.stats.logistic import fit_logistic
from memesift.stats.ridge import fit_ridge


def problem(seed):
    dice = np.random.default_rng(seed)
    kernel, groups = rbf_kernel(dice.normal(size=(20, 5))), dice.permutation(np.arange(20) ** 2 // 100)
    return kernel, dice.uniform(-1, 1, 20), dice.uniform(0.2, 1, 20), groups


@given(st.integers(0, 1000), st.floats(1, 20))
def test_with_every_row_a_landmark_it_is_kernel_ridge_regression(seed, penalty):
    kernel, targets, shares, groups = problem(seed)
    peer = KernelRidge(penalty, kernel="precomputed").fit(kernel, targets, shares)
    weights = fit_ridge(kernel, kernel, targets, shares, groups, penalty).weights
    assert kernel @ weights == pytest.approx(peer.predict(kernel), abs=0.01)


@given(st.integers(0, 1000), st.integers(1, 20), st.floats(0.1, 20))
def test_held_out_values_are_those_of_a_refit_without_each_group(seed, landmarks, penalty):
    kernel, targets, shares, groups = problem(seed)
    kernel, among = kernel[:, :landmarks], kernel[:landmarks, :landmarks]
    held_out = fit_ridge(kernel, among, targets, shares, groups, penalty).held_out
    for kept in (groups != group for group in set(groups)):
        refit = fit_ridge(kernel[kept], among, targets[kept], shares[kept], groups[kept], penalty)
        assert held_out[~kept] == pytest.approx(kernel[~kept] @ refit.weights)


def evidence(count):
    dice = np.random.default_rng(0)
    columns = dice.normal(size=(count, 2))
    return columns, columns @ [1, 2] + dice.logistic(size=count) > 1, dice.uniform(0.5, 1, count)


def test_evidence_is_weighed_as_by_a_logistic_regression():
    columns, violates, shares = evidence(300)
    peer = LogisticRegression(C=0.5, tol=1e-8).fit(columns, violates, shares)
    weights = fit_logistic(columns, violates, shares, np.zeros(3), np.array([2, 2, 0]))
    assert weights == pytest.approx([*peer.coef_[0], *peer.intercept_], abs=1e-3)


def test_misleading_evidence_is_ignored_and_not_turned_round():
    columns, violates, shares = evidence(300)
    assert fit_logistic(columns * [-1, 1], violates, shares, np.ones(3), np.ones(3))[0] == 0


def test_with_no_rows_the_expected_weights_stand():
    assert fit_logistic(*evidence(0), np.array([1.0, 0, 0]), np.ones(3)).tolist() == [1, 0, 0]


@given(st.integers(0, 10_000))
def test_the_weights_are_the_best_even_when_the_columns_say_much_the_same(seed):
    dice = np.random.default_rng(seed)
    truth = dice.normal(size=(3000, 1))
    columns = (truth + dice.normal(size=(3000, 4)) * [1, 0.2, 0.3, 0.1]) * [1.5, 0.3, 0.3, 0.3] - [3.5, 0, 0, 0]
    violates, expected = 2 * truth[:, 0] + dice.logistic(size=3000) > 1, np.array([0.7, 4, 2, 3, 0])
    weights = fit_logistic(columns, violates, np.ones(3000), expected, np.ones(5))
    columns = np.column_stack([columns, np.ones(3000)])
    slope = (expit(columns @ weights) - violates) @ columns + weights - expected
    assert np.abs(np.where(weights == 0, slope.clip(max=0), slope)).max() < 0.01
