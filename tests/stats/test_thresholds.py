import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from memesift.schema.card import STARTER, Thresholds
from memesift.schema.policy import Policy
from memesift.schema.recipes.parts import DecisionTargets
from memesift.schema.settings import Settings
from memesift.stats.thresholds import (
    BUDGET_WINDOW,
    CUTS,
    choose_thresholds,
    count_scores,
    decide,
    effective_thresholds,
    outlook,
    policy_thresholds,
    review_at_load,
    review_for_budget,
    review_within,
    settings_for,
)

scores = st.lists(st.floats(0, 1), min_size=1)


def counted(positives, negatives):
    return count_scores(np.array([*positives, *negatives]), np.arange(len(positives) + len(negatives)) < len(positives))


@pytest.mark.parametrize(("score", "decision"), [(0.29, "allow"), (0.3, "review"), (0.89, "review"), (0.9, "block")])
def test_a_threshold_belongs_to_the_stricter_side(score, decision):
    assert decide(score, Thresholds(review=0.3, block=0.9)) == decision


def test_with_no_block_threshold_nothing_is_blocked():
    assert decide(1.0, Thresholds()) == "review"


@pytest.mark.parametrize(("harmless", "base_rate", "block"), [(5000, 0.01, None), (6000, 0.01, 0.5), (60, 0.5, 0.5)])
def test_blocking_needs_enough_harmless_memes_to_show_its_precision(harmless, base_rate, block):
    # No false alarm in n bounds their rate at about 3/n, and 95% precision at a base rate of 1% allows 0.00053.
    assert choose_thresholds(counted([0.9] * 50, [0.1] * harmless), DecisionTargets(base_rate=base_rate)).block == block


@given(scores, scores, st.floats(0.05, 0.99))
def test_review_reaches_the_wanted_recall_and_every_meme_called_hateful(positives, negatives, recall):
    targets = DecisionTargets(review_recall=recall, base_rate=0.5, block_precision=0.6)
    found = choose_thresholds(counted(positives, negatives), targets)
    assert np.mean(np.array(positives) >= found.review) >= recall - 1e-9
    assert found.review <= 0.5 <= (found.block or 1)


def test_precision_is_stated_at_the_operators_base_rate():
    counts = counted([0.9] * 8 + [0.2] * 2, [0.9] + [0.2] * 9)
    assert outlook(counts, 0.5, base_rate=0.5) == pytest.approx((8 / 9, 0.8, 0.45))
    assert outlook(counts, 0.5, base_rate=0.01) == pytest.approx((0.008 / 0.107, 0.8, 0.107))
    assert outlook(counts, 0.99, base_rate=0.01).precision is None


@given(scores, scores, st.floats(0, 1), st.floats(0.001, 0.5))
def test_a_budget_is_kept_and_no_lower_threshold_would_keep_it(positives, negatives, budget, base_rate):
    def share(threshold):
        above = [np.mean(np.array(each) >= threshold) for each in (positives, negatives)]
        return base_rate * above[0] + (1 - base_rate) * above[1]

    review = review_within(budget, counted(positives, negatives), None, base_rate)
    assert review == 1 or share(review) <= budget + 1e-9
    assert all(share(cut) > budget - 1e-9 for cut in CUTS if cut < review)


@given(
    st.lists(st.tuples(st.integers(1, 99), st.integers(1, 10)), min_size=1), st.floats(0.01, 1), st.integers(50, 100)
)
def test_no_other_threshold_comes_closer_to_the_load(posts, load, block):
    scores, weights = np.array(posts).T / [[100], [sum(weight for _, weight in posts)]]
    start = Thresholds(review=0.3, block=block / 100)

    def miss(review):
        decisions = np.array([decide(score, start.model_copy(update={"review": review})) for score in scores])
        return abs(weights[decisions == "review"].sum() - load)

    review = review_at_load(load, scores, weights, start, counted([0.001], [0.5]))
    assert miss(review) <= min(map(miss, [*scores, 1])) + 1e-9


@pytest.mark.parametrize(("load", "sent"), [(0.2, 200), (0.001, 1), (0, 10), (0.9, 599)])
def test_a_kept_load_is_never_nothing_and_at_most_what_catches_every_hateful_meme(load, sent):
    scores = np.linspace(0.0005, 0.9995, 1000)
    review = review_at_load(load, scores, np.full(1000, 0.001), Thresholds(), counted([0.41, 0.9], [0.1]))
    assert (scores >= review).sum() == sent


@pytest.fixture
def card(trained):
    counts = counted([0.99] * 50 + [0.7] * 50, [0.7] * 10 + [0.3] * 90 + [0.01] * 900)
    update = {"held_out_scores": counts, "thresholds": choose_thresholds(counts, DecisionTargets())}
    return trained.versions.get().card.model_copy(update=update)


@pytest.mark.parametrize(
    ("settings", "decisions"),
    [
        ({}, "allow allow review review"),
        ({"base_rate": 0.3}, "allow allow block block"),
        ({"base_rate": 0.15}, "allow allow review block"),
        ({"base_rate": 0.3, "block_threshold": "never"}, "allow allow review review"),
        ({"review_threshold": 0.2, "block_threshold": 0.9}, "allow review review block"),
        ({"reviews_per_day": 110, "memes_per_day": 1000}, "allow review review review"),
        ({"reviews_per_day": 6, "memes_per_day": 1000}, "allow allow allow review"),
        ({"reviews_per_day": 15, "memes_per_day": 1000, "block_threshold": 0.9}, "allow allow review block"),
    ],
)
def test_the_operators_settings_move_the_thresholds(card, settings, decisions):
    thresholds = effective_thresholds(card, Settings.load(**settings))
    assert [decide(score, thresholds) for score in (0.01, 0.3, 0.7, 0.99)] == decisions.split()


def test_review_never_starts_above_block(card):
    assert effective_thresholds(card, Settings.load(block_threshold=0.1)) == Thresholds(review=0.1, block=0.1)


def test_no_base_rate_makes_the_starter_block(card):
    starter = card.model_copy(update={"version": STARTER})
    assert effective_thresholds(starter, Settings.load(base_rate=0.3)).block is None


def a_policy(priority="normal", action="remove"):
    return Policy.model_construct(name="scams", priority=priority, action=action)


@given(st.integers(0, 2**32 - 1), st.floats(0, 1), st.sampled_from([None, 0, 10, 900]))
def test_over_a_full_window_an_untrained_policy_flags_all_that_its_budget_allows_and_no_more(seed, top, per_day):
    scores = top * np.random.default_rng(seed).random(BUDGET_WINDOW)
    settings = Settings(reviews_per_day=per_day, memes_per_day=1000)
    review = policy_thresholds(a_policy(), Thresholds(), settings, scores.tolist()).review
    affordable = {None: 100, 0: 0, 10: 20, 900: 100}[per_day]
    assert (review >= 0.5, (scores >= review).sum()) == (True, min(affordable, (scores >= 0.5).sum()))
    assert policy_thresholds(a_policy("urgent"), Thresholds(), settings, scores.tolist()).review == 0.5


def test_a_policy_that_escalates_never_blocks():
    own = Thresholds(review=0.3, block=0.9)
    found = [policy_thresholds(a_policy(action=action), own, Settings()).block for action in ("remove", "escalate")]
    assert found == [0.9, None]


@pytest.mark.parametrize(("block", "expected"), [(0.9, None), ("never", "never")])
def test_of_the_threshold_settings_only_never_blocking_holds_for_another_policy(block, expected):
    its = settings_for("scams", Settings(base_rate=0.2, review_threshold=0.1, block_threshold=block))
    assert (its.base_rate, its.review_threshold, its.block_threshold) == (None, None, expected)


@given(
    st.lists(st.tuples(st.integers(0, 19), st.integers(1, 9)), min_size=1),
    st.floats(0.001, 0.999),
    st.sampled_from([None, 0.8]),
)
def test_a_budgets_threshold_is_the_lowest_that_keeps_to_it(rows, budget, block):
    steps, weights = np.array(rows, float).T
    scores = steps / 20

    def reviewed(threshold):
        return weights[(scores >= threshold) & (scores < (block or 2))].sum() / weights.sum()

    review = review_for_budget(budget, scores, weights, block)
    assert reviewed(review) <= budget + 1e-9
    assert review == 0 or reviewed(review - 1e-6) > budget
