import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from memesift.stats.judge_agreement import LATEST, Comparison, confident_answer, record_of

COMPARISONS = st.lists(st.builds(Comparison, st.none() | st.booleans(), st.booleans(), st.sampled_from([1, 10])))


def right(count, weight=1):
    """Returns `count` right answers of each kind."""
    return [Comparison(True, True, weight), Comparison(False, False, weight)] * count


@pytest.mark.parametrize(("probability", "answer"), [(0, False), (0.1, False), (0.11, None), (0.89, None), (0.9, True)])
def test_only_a_probability_near_either_end_is_an_answer(probability, answer):
    assert confident_answer(probability) is answer


def test_each_answer_has_its_own_figures_with_exact_intervals():
    comparisons = [*right(40), *[Comparison(True, False)] * 10, *[Comparison(None, True)] * 5]
    violates, allowed = record_of(True, comparisons), record_of(False, comparisons)
    assert (violates.agreement.value, violates.overreach.value) == (0.8, 0.2)
    assert violates.agreement.interval == pytest.approx(binomtest(40, 50).proportion_ci())
    assert (allowed.agreement.value, allowed.overreach.some, allowed.overreach.count) == (1, 0, 45)
    assert (violates.is_earned, allowed.is_earned) == (False, True)


def test_a_judge_that_is_never_wrong_earns_an_answer_with_36_memes():
    assert [record_of(True, right(count)).is_earned for count in (0, 35, 36)] == [False, False, True]


def test_a_judge_that_always_says_allowed_earns_nothing_however_rare_violations_are():
    comparisons = ([Comparison(False, False)] * 99 + [Comparison(False, True)]) * 20
    allowed = record_of(False, comparisons)
    assert (allowed.agreement.value, allowed.overreach.value) == (0.99, 1)
    assert allowed.agreement.interval[0] > 0.9
    assert not any([allowed.is_earned, allowed.is_kept, record_of(True, comparisons).is_earned])


def test_one_disagreement_does_not_end_what_has_just_been_earned():
    record = record_of(True, [Comparison(True, False), *right(36)])
    assert (record.is_earned, record.is_kept) == (False, True)


def test_a_sudden_fall_shows_after_a_long_good_record():
    kept = [record_of(True, [Comparison(True, False)] * wrong + right(1000)).is_kept for wrong in (6, 8)]
    assert kept == [True, False]


def test_old_mistakes_are_forgotten():
    assert record_of(True, right(LATEST) + [Comparison(True, False)] * 1000).is_earned


def test_a_sampled_mistake_stands_for_those_that_were_not_sampled():
    def overreach(weight):
        return record_of(False, [Comparison(False, True, weight), *right(90)]).overreach

    assert (overreach(1).value, overreach(10).value) == (1 / 91, 0.1)
    assert overreach(10).interval[1] > 3 * overreach(1).interval[1]


@given(COMPARISONS, st.booleans())
def test_the_two_answers_follow_the_same_rules(comparisons, answer):
    comparisons += right(40)
    flipped = [Comparison(None if said is None else not said, not label, weight) for said, label, weight in comparisons]
    record = record_of(answer, comparisons)
    assert record == record_of(not answer, flipped)
    assert record.is_kept or not record.is_earned
    assert all(each.interval[0] <= each.value <= each.interval[1] for each in (record.agreement, record.overreach))
