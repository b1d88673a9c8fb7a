import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest
from sklearn.metrics import precision_recall_curve, roc_curve

from memesift.matching.overlap import find_overlap, mixed
from memesift.schema.meme import Meme
from memesift.stats.comparison import difference
from memesift.stats.metrics import calibration_error, reliability
from memesift.stats.rates import Rate, cut_at
from memesift.stats.slices import MAX_SLICES, slice_cells

scored = st.lists(st.tuples(st.integers(0, 20), st.booleans()), max_size=30).map(
    lambda pairs: [
        np.array(each) for each in zip(*((s / 20, h) for s, h in [(3, True), (9, False), *pairs]), strict=True)
    ]
)


@given(scored)
def test_cuts_agree_with_scikit_learn(scored):
    scores, violates = scored
    false_positives, recall, thresholds = (each[1:] for each in roc_curve(violates, scores, drop_intermediate=False))
    expected = [precision_recall_curve(violates, scores)[0][-2::-1], recall, false_positives]
    cuts = [cut_at(threshold, scores, violates) for threshold in thresholds]
    assert np.allclose(
        [[c.precision.share, c.recall.share, c.false_positives.share] for c in cuts], np.transpose(expected)
    )
    assert np.allclose([cut.precision_at(violates.mean()) for cut in cuts], expected[0])


@given(scored)
def test_the_reliability_plot_shows_the_gaps_that_ece_sums(scored):
    gaps = sum(rate.of * abs(mean - rate.share) for mean, rate in reliability(*scored))
    assert gaps / len(scored[0]) == pytest.approx(calibration_error(*scored))


@pytest.mark.parametrize("rate", [Rate(0, 3), Rate(3, 3), Rate(17, 200)])
def test_a_rate_has_the_exact_interval(rate):
    assert rate.interval == pytest.approx(tuple(binomtest(*rate).proportion_ci()))


def test_a_version_is_called_better_only_on_enough_memes():
    violates, groups = np.arange(40) % 2 == 1, np.arange(40)
    good, blind = violates * 0.8 + 0.1, np.full(40, 0.4)
    assert difference(blind, good, violates, groups)[1:] == ("better", 20, 0)
    assert difference(good, blind, violates, groups)[1:] == ("worse", 0, 20)
    assert difference(good, good, violates, groups).outcome == "unclear"
    assert difference(blind[:6], good[:6], violates[:6], groups[:6]).outcome == "too_few"


@given(
    st.lists(st.none() | st.floats() | st.text(max_size=2), min_size=13, max_size=40)
    | st.lists(st.none() | st.integers(), min_size=20, max_size=40)
)
def test_every_row_is_in_one_of_a_few_slices(cells):
    slices = slice_cells(cells)
    assert len(slices) <= MAX_SLICES
    assert sorted(at for _, rows in slices for at in rows) == list(range(len(cells)))


def test_numbers_are_sliced_by_quartile_and_lists_by_member():
    names = [name for name, _ in slice_cells([*map(str, range(20)), ""])]
    assert names == ["0 to 4", "5 to 9", "10 to 14", "15 to 19", "(empty)"]
    assert slice_cells([["a", "b", "a"], ["a"], []]) == [("a", [0, 1]), ("b", [0]), ("(empty)", [2])]


@given(st.lists(st.tuples(st.sampled_from("abcd"), st.sampled_from([True, False, None])), max_size=10))
def test_a_conflict_is_one_meme_with_both_labels(rows):
    repeats = find_overlap([Meme(None, text, text) for text, _ in rows]).repeats
    found = {rows[group[0]][0] for group in mixed(repeats, [label for _, label in rows])}
    assert found == {text for text in "abcd" if {(text, True), (text, False)} <= set(rows)}
