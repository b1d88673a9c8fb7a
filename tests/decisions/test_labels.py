from dataclasses import replace

import pytest

from memesift.decisions.labels import count_pictures, with_labels
from memesift.schema.meme import Example
from tests.support import memes


def label(seed, flipped=False, **more):
    return Example(memes.meme(seed), memes.is_hateful(seed) != flipped, **({"source": "person"} | more))


def test_a_persons_label_outranks_any_other_and_keeps_the_memes_split():
    known = [label(0, source="candidate"), label(1, source="dataset", split="val"), label(2, source="dataset")]
    merged = with_labels(known, [label(0), label(1, flipped=True), label(2), label(3)], seed=0)
    assert merged == [label(0), label(1, flipped=True, split="val"), known[2], label(3)]


def test_a_label_on_a_validation_picture_is_not_trained_on():
    known = [label(1, split="val", source="dataset")]
    recaptioned = replace(label(1), meme=replace(known[0].meme, text="another caption"))
    assert with_labels(known, [recaptioned], seed=0) == known


def test_a_validation_set_of_peoples_labels_grows_and_keeps_copies_together():
    known = [label(0), label(1, split="val")]
    recaptioned = [
        replace(each, meme=replace(each.meme, text=word), split="train") for each in known for word in memes.FILLER
    ]
    merged = with_labels(known, [*recaptioned, *map(label, range(2, 202))], seed=0)
    assert [each.split for each in merged[2:22]] == ["train"] * 10 + ["val"] * 10
    assert 35 < sum(each.split == "val" for each in merged[22:]) < 65
    assert count_pictures(merged) == (101, 101)


@pytest.mark.parametrize(("count", "validation"), [(39, 0), (40, 10)])
def test_with_no_validation_set_enough_labels_make_one(count, validation):
    merged = with_labels([], [label(seed) for seed in range(count)], seed=0)
    val = [each for each in merged if each.split == "val"]
    assert (len(merged), len(val), sum(each.hateful for each in val)) == (count, validation, validation / 2)
