import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from memesift.schema.early_exit import Exit
from memesift.stats.early_exit import auroc_change, expect, fit_exit, fit_exits, passes, stop_early

CHEAPEST, SMALL = "small_picture_no_text_tower", "small_picture"


def noisy(seed, count, noise=0.5):
    """Full logits of which 7% are above 0, and estimates that are shrunk, shifted and noisy."""
    dice = np.random.default_rng(seed)
    full = dice.normal(-2.2, 1.5, count)
    return 0.7 * full + 1 + dice.normal(0, noise, count), full


def stopped_at(its, estimated, threshold):
    return ~np.isnan(stop_early({SMALL: {"both": its}}, {SMALL: {"both": estimated}}, threshold))


@pytest.mark.parametrize("threshold", [0, 2.5], ids=["many are flagged", "hardly any is flagged"])
def test_an_exit_keeps_99_percent_of_the_flagged_among_memes_that_it_was_not_fitted_on(threshold):
    its, (estimated, full) = fit_exit(*noisy(0, 500), threshold), noisy(1, 400_000)
    stopped = stopped_at(its, estimated, threshold)
    assert stopped[full >= threshold].mean() < 0.01
    assert stopped.mean() > 0.55


def test_the_expected_logit_is_on_the_scale_of_the_full_one():
    its = fit_exit(*noisy(0, 500, noise=0), 0)
    assert (its.slope, its.intercept, its.margin) == pytest.approx((1 / 0.7, -1 / 0.7, 0), abs=1e-6)


@given(st.integers(0, 1000), st.floats(-4, 4), st.floats(0, 2))
def test_no_post_stops_with_a_score_at_the_threshold_and_noisier_estimates_stop_fewer(seed, threshold, noise):
    def stopped(noise):
        estimated, full = noisy(seed, 300, noise)
        exits = {SMALL: {"both": fit_exit(estimated, full, threshold)}}
        return stop_early(exits, {SMALL: {"both": estimated}}, threshold)

    exact, rough = stopped(0), stopped(noise)
    assert not (rough >= threshold).any()
    assert np.isnan(rough).sum() >= np.isnan(exact).sum()


def test_flagged_memes_that_the_estimate_cannot_see_fail_the_check():
    estimated, full = noisy(0, 500)
    estimated[np.flatnonzero(full >= 0)[:2]] = -2
    assert not passes("no_text_tower", stopped_at(fit_exit(estimated, full, 0), estimated, 0), full >= 0, None)


@pytest.mark.parametrize(("flagged", "passed"), [(19, False), (20, True)])
def test_a_check_needs_enough_flagged_memes(flagged, passed):
    assert passes(SMALL, np.arange(200) >= flagged, np.arange(200) < flagged, None) == passed


def test_parts_with_too_few_memes_or_with_useless_estimates_get_no_exit():
    estimated, full = noisy(0, 399)
    kinds = np.repeat(["both", "picture", "text"], [150, 99, 150])
    estimated[kinds == "text"] *= -1
    by_parts = {parts: np.where(kinds == parts, estimated, np.nan) for parts in kinds}
    assert list(fit_exits({SMALL: by_parts}, full, 0)[SMALL]) == ["both"]


def test_a_meme_stops_only_if_every_estimate_of_it_is_a_number_with_an_exit_and_is_low_enough():
    exits = {"picture": Exit(slope=1, intercept=0, margin=3), "text": Exit(slope=2, intercept=1, margin=1)}
    estimates = {
        "picture": np.array([-4, -2, np.nan, np.nan, -np.inf]),
        "text": np.array([-2, -9, np.nan, np.nan, np.nan]),
        "both": np.array([np.nan, np.nan, -9, np.nan, np.nan]),
    }
    expected = expect(exits, estimates)
    assert expected.upper.tolist() == [-1, 1, np.inf, np.inf, np.inf]
    assert expected.logits[0] == -3


def test_the_cheapest_estimator_that_is_sure_gives_the_score():
    its = {"both": Exit(slope=1, intercept=0, margin=1)}
    estimates = {CHEAPEST: {"both": np.array([-3.0, 0, 0])}, SMALL: {"both": np.array([-5.0, -6, 0])}}
    np.testing.assert_equal(stop_early(dict.fromkeys(estimates, its), estimates, 0), [-3, -6, np.nan])


def test_the_change_in_auroc_counts_only_labelled_memes_and_needs_both_classes():
    full, early = np.array([0.0, 1, 2, 3, 9]), np.array([2.5, np.nan, np.nan, np.nan, -9])
    assert auroc_change(early, full, np.array([0, 0, 1, 1, np.nan])) == -0.25
    assert auroc_change(early, full, np.array([0, 0, 0, 0, np.nan])) is None


@pytest.mark.parametrize(
    ("stopped", "change", "passed"),
    [
        (slice(100, 200), -0.003, True),
        (slice(99, 200), None, True),
        (slice(98, 200), 0, False),
        (slice(100, 200), -0.004, False),
        (slice(100, 170), 0.01, False),
    ],
)
def test_a_shortcut_passes_if_it_saves_time_and_keeps_the_flagged_memes_and_the_auroc(stopped, change, passed):
    marks = np.zeros(200, bool)
    marks[stopped] = True
    assert passes(SMALL, marks, np.arange(200) < 100, change) == passed
