import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from memesift.decisions.thresholds import choose_thresholds, decide
from memesift.schema.card import Thresholds
from memesift.schema.recipe import Policy


@pytest.mark.parametrize(("score", "decision"), [(0.29, "allow"), (0.3, "review"), (0.89, "review"), (0.9, "block")])
def test_a_threshold_belongs_to_the_stricter_side(score, decision):
    assert decide(score, Thresholds(review=0.3, block=0.9)) == decision


def test_with_no_block_threshold_nothing_is_blocked():
    assert decide(1.0, Thresholds()) == "review"


@pytest.mark.parametrize(("harmless", "base_rate", "block"), [(5000, 0.01, None), (6000, 0.01, 0.9), (60, 0.5, 0.9)])
def test_blocking_needs_enough_harmless_memes_to_show_its_precision(harmless, base_rate, block):
    # No false alarm in n bounds their rate at about 3/n, and 95% precision at a base rate of 1% allows 0.00053.
    hateful = np.arange(harmless + 50) < 50
    assert choose_thresholds(np.where(hateful, 0.9, 0.1), hateful, Policy(base_rate=base_rate)).block == block


@given(st.lists(st.floats(0, 1), min_size=1), st.lists(st.floats(0, 1), min_size=1), st.floats(0.05, 0.99))
def test_review_reaches_the_wanted_recall_and_every_meme_called_hateful(positives, negatives, recall):
    scores = np.array(positives + negatives)
    policy = Policy(review_recall=recall, base_rate=0.5, block_precision=0.6)
    found = choose_thresholds(scores, np.arange(len(scores)) < len(positives), policy)
    assert np.mean(np.array(positives) >= found.review) >= recall - 1e-9
    assert found.review <= 0.5 <= (found.block or 1)
