import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from memesift.inputs.memes import make_meme
from memesift.schema.meme import Example
from memesift.stats.judge_labels import Offered, judge_accuracy, select_answers
from memesift.stats.splits import is_held_back
from tests.support import memes


def measured(violating, harmless):
    """Each class is given as how many of its answers are right, and how many are wrong."""
    counts = [*violating, *harmless]
    return judge_accuracy(np.repeat([True, False, False, True], counts), np.repeat([True, True, False, False], counts))


@pytest.mark.parametrize(
    ("violating", "harmless", "is_refused"),
    [
        ((17, 2), (16, 2), False),
        ((14, 5), (13, 5), False),
        ((2, 0), (2, 0), False),
        ((1, 3), (1, 3), False),
        ((10, 9), (10, 8), True),
        ((2, 17), (2, 16), True),
        ((0, 20), (970, 10), True),  # it nearly always says no, and is right 97% of the time
        ((35, 0), (0, 15), False),  # people saw only the memes to which it said yes
        ((35, 2), (1, 15), False),
        ((0, 9), (0, 200), True),  # it is always wrong
    ],
)
def test_a_judge_is_refused_only_by_enough_labels(violating, harmless, is_refused):
    assert measured(violating, harmless).is_refused == is_refused


@given(st.tuples(*[st.integers(0, 40)] * 4))
def test_the_bound_is_under_the_accuracy_and_needs_both_classes(counts):
    found = measured(counts[:2], counts[2:])
    assert (found is None) == (not any(counts[:2]) or not any(counts[2:]))
    assert found is None or 0 <= found.low <= found.balanced <= 1


def test_a_judge_at_chance_is_seldom_let_through():
    random = np.random.default_rng(0)
    assert sum(judge_accuracy(random.random(40) < 0.5, np.arange(40) < 20).is_refused for _ in range(400)) > 360


def test_no_answer_is_learnt_on_a_labelled_meme_or_on_a_copy_of_one_that_the_gate_uses():
    def on_picture(seed, text):
        return make_meme(memes.meme(seed).picture, text, "")

    labelled = [Example(on_picture(1, "one"), True), Example(on_picture(2, "two"), True, "val")]
    labelled += [Example(on_picture(3, "three"), False, "held_back")]
    wanted = on_picture(6, "six")
    offered = [
        *(Offered(on_picture(*each), False) for each in [(1, "one"), (2, "other words"), (4, "three")]),
        Offered(on_picture(5, "five"), False, is_doubtful=True),
        *[Offered(wanted, True)] * 2,
    ]
    chosen, fell = select_answers(offered, labelled, per_sender=20, reserved_share=0)
    assert chosen == [Example(wanted, True, source="judge")]
    assert [fell[step] for step in ("labelled", "repeated", "doubtful", "copy_of_a_judge")] == [1, 1, 1, 2]


def test_one_sender_is_capped_and_traffic_whose_labels_would_judge_is_left_unlearnt():
    texts = [make_meme(None, f"text {number}", "") for number in range(40)]
    assert len(select_answers([Offered(each, True, "ann") for each in texts], [], 3, 0).examples) == 3
    from_traffic, _ = select_answers([Offered(each, True) for each in texts], [], 3, 0.25)
    assert {each.meme for each in from_traffic} == {each for each in texts if not is_held_back(each, 0.25)} != {*texts}
    assert len(select_answers([Offered(each, True, is_from_traffic=False) for each in texts], [], 3, 0.25)[0]) == 40
