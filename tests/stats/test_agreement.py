import numpy as np
import pytest

from memesift.stats.agreement import alpha_interval, krippendorffs_alpha, label_doubts, share_of

BOTH, NEITHER, SPLIT = (True, True), (False, False), (True, False)


def test_alpha_is_that_of_krippendorffs_formula_and_lies_in_its_interval():
    found = krippendorffs_alpha([BOTH] * 8 + [NEITHER] * 26 + [SPLIT] * 6)
    violating, allowing = 2 * 8 + 6, 2 * 26 + 6
    assert found.value == pytest.approx(1 - (80 - 1) * 6 / (violating * allowing))
    assert 0.2 < found.interval[0] < found.value < found.interval[1] < 0.9


def test_perfect_agreement_on_a_few_memes_still_has_a_wide_interval():
    found = krippendorffs_alpha([BOTH, NEITHER] * 10)
    assert (found.value, found.interval[1]) == (1, 1)
    assert found.interval[0] < 0.8


@pytest.mark.parametrize("pairs", [[], [BOTH, NEITHER] * 9, [NEITHER] * 50, [BOTH] * 50])
def test_there_is_no_alpha_for_too_few_pairs_or_for_one_answer_alone(pairs):
    assert krippendorffs_alpha(pairs).model_dump() == {"value": None, "interval": None, "count": len(pairs)}


def test_the_interval_of_alpha_covers_the_true_value_about_95_times_in_100():
    chances, truth = [0.76, 0.08, 0.16], 1 - 0.08 / (2 * 0.2 * 0.8)
    intervals = map(alpha_interval, np.random.default_rng(1).multinomial(60, chances, 300))
    assert 0.91 < np.mean([low <= truth <= high for low, high in intervals]) < 0.99


def test_a_share_needs_ten_answers():
    assert share_of(9, 9).value is None
    assert share_of(9, 10).interval == pytest.approx((0.555, 0.997), abs=1e-3)


def test_flipped_labels_are_doubted_even_if_the_model_scores_every_meme_low():
    truth = np.arange(100) % 2 == 0
    logits = np.where(truth, -4, -9) + np.random.default_rng(0).normal(0, 0.3, 100)
    flipped = np.isin(np.arange(100), [10, 21])
    assert np.array_equal(label_doubts(logits, truth ^ flipped) > 0.5, flipped)
