from dataclasses import replace

from hypothesis import given
from hypothesis import strategies as st

from memesift.schema.meme import Example, Meme, Picture
from memesift.stats.splits import arrange
from tests.support import memes


def label(seed, flipped=False, **more):
    return Example(memes.meme(seed), memes.is_hateful(seed) != flipped, **({"source": "person"} | more))


def on_template(template, text):
    return Example(Meme(Picture(str(template), None), str(text), str(text)), True, source="person")


def test_a_label_corrects_the_training_data_but_only_a_trusted_one_the_fixed_set():
    base = [label(0, source="dataset"), *(label(seed, source="dataset", split="val") for seed in (1, 2))]
    labels = [
        label(0, flipped=True),
        label(1, flipped=True),
        label(2, True, source="trusted"),
        label(3, source="trusted"),
    ]
    assert arrange(base, labels, [], 0.25) == [labels[0], base[1], *(replace(each, split="val") for each in labels[2:])]


def test_a_label_on_a_picture_of_the_fixed_set_is_not_used():
    base = [replace(on_template(1, "a"), split="val", source="dataset")]
    assert arrange(base, [on_template(1, "b")], [], 0.25) == base


def test_nothing_like_what_the_live_version_learnt_is_held_back():
    labels = [on_template(template, "a") for template in range(400)]
    learnt = [on_template(template, "b").meme for template in range(100)]
    splits = [each.split for each in arrange([], labels, learnt, 0.25)]
    assert set(splits[:100]) == {"train"}
    assert 55 < splits.count("held_back") < 95


@given(st.lists(st.tuples(st.integers(0, 9), st.integers()), unique=True), st.integers(0, 20))
def test_copies_stay_together_and_no_label_changes_sides_as_more_come(pairs, then):
    labels = [on_template(*pair) for pair in pairs]
    before = arrange([], labels[:then], [], 0.5)
    after = arrange([], labels, [each.meme for each in before if each.split == "train"], 0.5)
    assert after[:then] == before
    assert len({(each.meme.picture, each.split) for each in after}) == len({each.meme.picture for each in after})
