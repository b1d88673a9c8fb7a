import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from memesift.schema.card import Thresholds
from memesift.stats.fidelity import fidelity

THRESHOLDS = Thresholds(review=0.5, block=0.9)


@given(st.lists(st.tuples(st.floats(0, 1), st.booleans()), min_size=1))
def test_the_same_scores_always_pass(memes):
    scores, violates = map(np.array, zip(*memes, strict=True))
    found = fidelity(scores, scores, violates, THRESHOLDS)
    assert (found.passed, found.same_decisions, found.largest_score_change) == (True, 1, 0)


@given(st.integers(0, 10), st.sampled_from([(0.49, 0.51), (0.91, 0.89)]))
def test_one_decision_in_a_hundred_may_change_at_either_threshold(changed, scores):
    exact = np.full(300, scores[0])
    rounded = np.where(np.arange(300) < changed, scores[1], exact)
    assert fidelity(exact, rounded, np.zeros(300, bool), THRESHOLDS).passed == (changed <= 3)


def test_scores_that_move_far_fail_though_no_decision_or_rank_changes():
    exact = np.array([0.01, 0.6])
    assert not fidelity(exact, exact + 0.1, np.array([False, True]), THRESHOLDS).passed


def test_a_new_order_fails_though_no_decision_changes():
    exact, violates = np.array([0.1, 0.11]), np.array([False, True])
    found = fidelity(exact, exact[::-1], violates, THRESHOLDS)
    assert (found.same_decisions, found.auroc_change, found.passed) == (1, -1, False)
