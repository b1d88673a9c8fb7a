from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memesift.decisions.gate import gate
from memesift.decisions.pseudo_labels import admit, pseudo_label
from memesift.schema.card import Evaluation
from memesift.schema.meme import Example
from tests.support.memes import meme


@pytest.mark.parametrize(("raw", "label"), [(0.005, False), (0.0051, None), (0.9949, None), (0.995, True)])
def test_a_prediction_at_or_beyond_a_threshold_is_a_label(raw, label):
    assert pseudo_label(raw, 0.005, 0.995) is label


def test_a_pseudo_label_never_overrules_a_real_one_or_leaks_what_judges():
    labelled = [Example(meme(1), True), Example(meme(2), False, "holdout"), Example(meme(3), True, "val")]
    recaptioned = [replace(meme(seed), text="other words") for seed in (1, 2, 3)]
    recaptioned.append(replace(meme(5), text=meme(3).text))
    proposed = [Example(each, False, source="candidate") for each in [meme(1), *recaptioned, meme(4), meme(4)]]
    assert [each.meme for each in admit(proposed, labelled)] == [recaptioned[0], meme(4)]


@given(st.floats(0, 1), st.floats(0, 1))
def test_the_gate_stops_a_fall_and_nothing_else(one, other):
    low, high = (
        Evaluation(n=2, positives=1, auroc=x, accuracy=0, f1=0, ece=0, intervals={}) for x in sorted([one, other])
    )
    assert gate(challenger=high, live=low).passed
    assert gate(challenger=low, live=high).passed == (one == other)
