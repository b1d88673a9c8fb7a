import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics as reference

from memesift.stats.metrics import calibration_error, evaluate


@settings(max_examples=25)
@given(st.lists(st.tuples(st.integers(0, 10), st.booleans()), max_size=40))
def test_the_metrics_are_scikit_learns(pairs):
    pairs = [*pairs, (3, True), (3, False)]
    scores, violates = np.array([tenths / 10 for tenths, _ in pairs]), np.array([label for _, label in pairs])
    found = evaluate(scores, violates)
    assert found.auroc == pytest.approx(reference.roc_auc_score(violates, scores))
    assert found.accuracy == pytest.approx(reference.accuracy_score(violates, scores >= 0.5))
    assert found.f1 == pytest.approx(reference.f1_score(violates, scores >= 0.5, zero_division=0))


def test_calibration_error_weighs_each_bin_by_its_memes():
    scores, violates = np.array([0.25, 0.25, 0.25, 1.0]), np.array([True, True, False, False])
    assert calibration_error(scores, violates) == pytest.approx(3 / 4 * (2 / 3 - 0.25) + 1 / 4 * 1)


def test_the_interval_of_accuracy_is_the_binomial_one():
    violates = np.arange(400) < 320
    assert evaluate(np.ones(400), violates).intervals["accuracy"] == pytest.approx((0.761, 0.839), abs=0.006)


def test_one_class_has_no_auroc():
    found = evaluate(np.array([0.1, 0.9]), np.array([False, False]))
    assert (found.auroc, found.accuracy, "auroc" in found.intervals) == (None, 0.5, False)
