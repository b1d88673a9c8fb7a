from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from memesift.schema.meme import Example
from memesift.schema.recipes.parts import PseudoLabels
from memesift.stats.familiarity import familiarity
from memesift.stats.pseudo_labels import Prediction, measured_thresholds, pseudo_label, select
from memesift.stats.thresholds import count_scores
from tests.support.memes import meme


def predicted(seed, score=0.01, sender=None, far=False, raw=0.5, text=None):
    return Prediction(replace(meme(seed), text=text or str(seed)), "candidate", sender, raw, score, far)


@pytest.mark.parametrize(("raw", "label"), [(0.005, False), (0.0051, None), (0.9949, None), (0.995, True)])
def test_a_prediction_at_or_beyond_a_threshold_is_a_label(raw, label):
    assert pseudo_label(raw, 0.005, 0.995) is label


@given(st.integers(0, 1000), st.floats(0.6, 0.95))
def test_measured_thresholds_have_their_precision_on_the_memes_that_chose_them(seed, precision):
    draw = np.random.default_rng(seed)
    scores = draw.random(2000)
    violates = draw.random(2000) < scores
    low, high = measured_thresholds(count_scores(scores, violates), precision, 0.5)
    assert low < 0.5 <= high
    assert (~violates[scores < low]).sum() >= precision * (scores < low).sum()
    assert violates[scores >= high].sum() >= precision * (scores >= high).sum()


def test_a_threshold_that_does_on_a_balanced_set_does_not_where_hate_is_rare():
    scores = np.linspace(0, 1, 4000)
    counts = count_scores(scores, np.random.default_rng(0).random(4000) < scores)
    assert measured_thresholds(counts, 0.85, 0.5) == pytest.approx((0.27, 0.73), abs=0.05)
    assert measured_thresholds(counts, 0.85, 0.01)[1] == np.inf


def test_each_step_says_how_many_fell():
    labelled = [Example(predicted(seed).meme, seed > 1) for seed in range(3)] + [Example(meme(3), True, "val")]
    predictions = [
        predicted(0),
        *[predicted(10, score=0.99)] * 2,
        predicted(11, score=0.5),
        predicted(3),
        predicted(12, text=meme(3).text),
        predicted(13, far=True),
        *(predicted(seed, sender="busy") for seed in range(20, 25)),
        *(predicted(seed) for seed in range(30, 33)),
    ]
    chosen, fell = select(predictions, labelled, PseudoLabels(per_sender=2), 0.1, 0.9)
    steps = {"labelled": 1, "repeated": 1, "unsure": 1, "copy_of_a_judge": 2, "far": 1, "sender_cap": 3, "class_cap": 3}
    assert (fell, sorted(each.violates for each in chosen)) == (steps, [False, False, True])


def test_the_papers_method_goes_by_the_raw_probability_alone():
    rules, predictions = (
        PseudoLabels.model_validate("paper"),
        [predicted(1, raw=0.995, far=True), predicted(2, raw=0.01)],
    )
    assert (rules.cutout, rules.weight) == (0.5, 1)
    assert [each.violates for each in select(predictions, [], rules, 0.1, 0.9).examples] == [True]
    assert select(predictions, [], PseudoLabels(method="none"), 0.1, 0.9).examples == []


def test_memes_of_another_kind_are_far_from_the_training_data():
    usual, other = np.random.default_rng(0).normal(size=(2, 300, 16)).astype(np.float32)
    usual[:, 4:], other[:, :4] = 0, 0
    far = familiarity(np.vstack([usual[200:], other[200:]]), usual[:200], np.arange(200)).far
    assert (far[:100].mean() < 0.15, far[100:].all()) == (True, True)
