import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom
from sklearn.metrics import roc_auc_score

from memesift.schema.retrain import Comparison, GateMeasurements, LiveAndChallenger
from memesift.stats.comparison import _Ranking, compare
from memesift.stats.gate import describe_missing_labels, lacking, rule, rule_without_labels


def gain(points, reach):
    low, high = (points - reach) / 100, (points + reach) / 100
    return Comparison(n=500, positives=100, before=0.8, after=0.8 + points / 100, low=low, high=high)


@pytest.mark.parametrize(
    ("fixed", "held_back", "outcome"),
    [
        (gain(0.5, 1), None, "pass"),
        (gain(0.5, 2), gain(9, 1), "fail"),
        (gain(0, 0), None, "fail"),
        (gain(-0.2, 0.5), gain(3, 2), "pass"),
        (gain(-0.2, 0.5), gain(3, 4), "fail"),
        (gain(-0.5, 0.3), gain(9, 1), "fail"),
        (gain(3, 1), gain(-3, 2), "fail"),
        (None, gain(3, 3.5), "pass"),
        (None, gain(3, 5), "fail"),
    ],
)
def test_the_fixed_set_must_hold_and_one_set_must_gain(fixed, held_back, outcome):
    assert rule(GateMeasurements(fixed=fixed, held_back=held_back), fixed is not None, 0.01).outcome == outcome


@pytest.mark.parametrize(("found", "outcome"), [(None, "wait"), (gain(-5, 20), "wait"), (gain(-40, 20), "fail")])
@pytest.mark.parametrize("labels", ["fixed", "held_back"])
def test_with_too_few_labels_a_challenger_waits_unless_they_show_it_to_be_worse(labels, found, outcome):
    assert rule_without_labels(GateMeasurements(**{labels: found}), (3, 0), 0.01, "hate").outcome == outcome


def test_labels_that_look_inverted_wait_for_a_person_unless_a_fixed_set_decides():
    findings = GateMeasurements(fixed=gain(3, 1), held_back=gain(30, 5), new_labels=gain(-20, 5))
    assert [rule(findings, decides, 0.01).outcome for decides in (False, True)] == ["wait", "pass"]


@pytest.mark.parametrize(
    ("check", "live", "borne", "not_borne", "cause"),
    [
        ("ece", 0.08, 0.12, 0.14, "calibration"),
        ("blocked", 0, 0.015, 0.03, "block 3.0%"),
        ("blocked", 0.1, 0.1, 0.11, "block 11.0%"),
        ("mentions", 0, 0.9, 1.1, "name: otters"),
        ("mentions", 0.8, 1.15, 1.25, "name: otters"),
        ("mentions", 1.3, 1.45, 1.55, "name: otters"),
        ("mentions", 2, 2, 2.05, "name: otters"),
    ],
)
def test_a_better_ranking_does_not_excuse_worse_behaviour(check, live, borne, not_borne, cause):
    def ruling(challenger):
        pair = LiveAndChallenger(live=live, challenger=challenger)
        return rule(
            GateMeasurements(fixed=gain(5, 1), **{check: {"otters": pair} if check == "mentions" else pair}), True, 0.01
        )

    assert (ruling(borne).outcome, ruling(not_borne).outcome, cause in ruling(not_borne).reason) == (
        "pass",
        "fail",
        True,
    )


@given(st.floats(0, 0.2), st.lists(st.floats(1, 1.5), min_size=5))
def test_the_limit_on_blocked_traffic_does_not_compound(first, rises):
    live = first
    for rise in rises:
        findings = GateMeasurements(fixed=gain(5, 1), blocked=LiveAndChallenger(live=live, challenger=live * rise))
        live *= rise if rule(findings, True, 0.01).outcome == "pass" else 1
    assert live <= max(first, 0.02)


@given(st.integers(-9, 9), st.integers(0, 9), st.floats(0, 0.3), st.floats(0, 0.05), st.floats(0, 2), st.booleans())
def test_the_outcome_and_the_reason_follow_from_the_checks(points, reach, ece, blocked, bias, calibrates):
    ece, blocked, bias = (LiveAndChallenger(live=0, challenger=each) for each in (ece, blocked, bias))
    findings = GateMeasurements(fixed=gain(points, reach), ece=ece, blocked=blocked, mentions={"otters": bias})
    ruling = rule(findings, True, 0.01, calibrates=calibrates)
    faults = [check.fault for check in ruling.checks if not check.passed]
    assert (ruling.outcome, len(ruling.checks)) == ("fail" if faults else "pass", 5 - calibrates)
    assert ruling.reason == " ".join([*faults, f"On the fixed set, {findings.fixed}."])
    assert [check.limit.split()[-1] for check in ruling.checks[-3:]] == ["0.100.", "2.0%.", "+1.00."]


def test_too_little_data_is_counted_in_distinct_pictures_of_each_class():
    missing = lacking(np.array([True] * 4 + [False] * 20), np.array([0, 0, 0, 1, *range(2, 22)]), 12)
    assert missing == (10, 0)
    assert "70 more hateful and 0 more harmless" in describe_missing_labels((12, 12), missing, 0.25)
    assert binom.cdf(9, 70, 0.25) < 0.01 < binom.cdf(9, 69, 0.25)


@given(st.lists(st.tuples(st.integers(0, 5), st.booleans(), st.integers(0, 3))))
def test_a_resamples_auroc_is_that_of_its_repeated_rows(rows):
    scores, violates, times = map(np.array, zip(*rows, (1, True, 1), (2, False, 1), strict=True))
    assert _Ranking(scores, violates).auroc(times) == pytest.approx(
        roc_auc_score(violates, scores, sample_weight=times)
    )


def test_copies_of_a_meme_do_not_make_a_comparison_surer():
    draw = np.random.default_rng(0)
    violates = draw.random(100) < 0.4
    columns = *(violates + draw.normal(size=100) for _ in range(2)), violates, np.arange(100)
    once, tenfold = compare(*columns), compare(*(np.repeat(each, 10) for each in columns))
    assert once.low < once.gain < once.high
    assert (tenfold.low, tenfold.high) == pytest.approx((once.low, once.high))
    assert compare(*columns[:2], violates & False, columns[3]) is None
