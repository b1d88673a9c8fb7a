import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from memesift.stats.calibration import calibrate, fit_calibration


def test_it_recovers_how_overconfident_a_model_is():
    dice = np.random.default_rng(0)
    logits = dice.normal(0, 6, 20_000)
    found = fit_calibration(logits, dice.random(len(logits)) < expit(0.3 * logits - 1))
    assert (found.slope, found.intercept) == pytest.approx((0.3, -1), abs=0.04)


@given(st.lists(st.tuples(st.floats(-50, 50), st.booleans()), min_size=1, max_size=30))
def test_it_never_reorders_memes(pairs):
    logits, violates = map(np.array, zip(*sorted(pairs), strict=True))
    assert (np.diff(calibrate(logits, fit_calibration(logits, violates))) >= 0).all()


def test_a_few_memes_that_part_cleanly_do_not_make_it_certain():
    logits = np.array([-9.0, -9, -9, 9, 9, 9])
    assert calibrate(logits, fit_calibration(logits, logits > 0))[[0, -1]] == pytest.approx([0.2, 0.8], abs=1e-3)
