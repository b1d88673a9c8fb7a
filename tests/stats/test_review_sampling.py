from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import ks_2samp

from memesift.stats.metrics import drift
from memesift.stats.review_sampling import SHARES, audit_chance, audited, choose_informative, order_of_kinds


@given(st.sets(st.sampled_from(sorted(SHARES)), min_size=1))
def test_the_kinds_that_have_something_waiting_get_their_shares(waiting):
    recent = []
    for _ in range(200):
        order = order_of_kinds(recent)
        assert order[0] == "appeal"
        recent.append(next(kind for kind in order if kind in waiting))
    total = sum(SHARES[kind] for kind in waiting)
    assert dict(Counter(recent)) == pytest.approx({kind: 200 * SHARES[kind] / total for kind in waiting}, abs=1.5)


def test_the_reweighted_audit_finds_the_precision_and_recall_of_all_traffic():
    draw = np.random.default_rng(0)
    scores = draw.beta(0.5, 4, 100_000)
    violates, flagged = draw.random(len(scores)) < scores, scores > 0.3
    chances = np.array([audit_chance(score, 0.05, 0, 0, 10**9) for score in scores])
    drawn = draw.random(len(scores)) < chances
    found = audited(chances[drawn], flagged[drawn], violates[drawn])
    assert (found.precision, found.recall) == pytest.approx(
        (violates[flagged].mean(), flagged[violates].mean()), abs=0.03
    )
    assert flagged[drawn & violates].mean() > found.recall + 0.2


def test_in_heavy_traffic_the_sample_stays_under_its_cap_and_never_goes_blind():
    draw, chances = np.random.default_rng(0), []
    for score, lot in draw.random((50_000, 2)) ** [4, 1]:
        if lot < (chance := audit_chance(score, 0.1, len(chances), sum(1 / each for each in chances), 400)):
            chances.append(chance)
    assert 200 < len(chances) < 390
    assert audit_chance(0.9, 0.1, 40, 1000, 40) == audit_chance(0.9, 0.1, 0, 0, 0) == 0


def test_lessons_are_unsure_and_unlike_each_other_and_what_is_labelled():
    vectors, scores = np.eye(5, dtype=np.float32)[[0, 0, 1, 2, 3]], np.array([0.5, 0.49, 0.3, 0.5, 0.05])
    assert choose_informative(scores, vectors, np.array([0, 0, 0, 0.99, 0]), 0.1, 3) == [0, 2, 4]


@pytest.mark.parametrize(("hateful_share", "order"), [(0.1, [0, 1, 2]), (0.6, [1, 2, 0])])
def test_lessons_come_from_under_the_line_once_the_labels_lean_hateful(hateful_share, order):
    scores = np.array([0.55, 0.3, 0.1])
    assert choose_informative(scores, np.eye(3, dtype=np.float32), np.zeros(3), hateful_share, 3) == order


@given(*[st.lists(st.floats(0, 1), min_size=2)] * 2)
def test_drift_is_the_kolmogorov_smirnov_distance(before, after):
    assert drift(before, after) == pytest.approx(ks_2samp(before, after, method="asymp").statistic)
