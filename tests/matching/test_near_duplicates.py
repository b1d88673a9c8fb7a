import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from memesift.inputs.memes import decode_meme
from memesift.matching.hash_index import look_alike
from memesift.matching.near_duplicates import candidate_copies, group_copies, hold_out
from memesift.schema.meme import Meme, Picture
from memesift.schema.submission import Submission
from tests.support.memes import drawing, encoded


def test_copies_of_a_picture_share_a_group_whatever_their_text():
    original = drawing(1, (400, 300))
    red, blue = (encoded(Image.new("RGB", (50, 50), colour)) for colour in ("red", "blue"))
    sent = [
        (encoded(original), "one"),
        (encoded(original), "two"),
        (encoded(original.resize((300, 225)), "JPEG", quality=70), "three"),
        (encoded(drawing(2, (400, 300))), "one"),
        (red, "plain"),
        (red, "plain again"),
        (blue, "plain"),
        (None, "Words"),
        (None, "words"),
    ]
    groups = list(group_copies([decode_meme(Submission(image=image, text=text)) for image, text in sent]))
    assert [groups.index(group) for group in groups] == [0, 0, 0, 3, 4, 4, 6, 7, 7]


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 15)), max_size=80), st.floats(0.05, 0.5), st.integers(0, 9))
def test_a_group_is_never_split_and_each_side_has_both_classes(rows, share, seed):
    rows = [*rows, (True, 20), (True, 21), (False, 22), (False, 23)]
    violates, groups = map(np.array, zip(*rows, strict=True))
    held = hold_out(violates, groups, share, seed)
    assert not set(groups[held]) & set(groups[~held])
    assert set(violates[held]) == set(violates[~held]) == {True, False}


def test_the_share_is_taken_of_each_class():
    violates = np.arange(1000) < 100
    held = hold_out(violates, np.arange(1000), 0.1, seed=0)
    assert (held[violates].sum(), held[~violates].sum()) == (10, 90)


def test_a_class_of_one_group_cannot_be_held_out():
    assert hold_out(np.array([True, True, False, False]), np.array([0, 0, 1, 2]), 0.5, seed=0) is None


@given(st.integers(0, 1000), st.integers(0, 40))
def test_the_index_finds_every_pair_under_the_distance_and_no_other(seed, distance):
    draw = np.random.default_rng(seed)
    bits = draw.integers(2, size=(3, 256), dtype=np.uint8)
    bits[2] = bits[0]
    bits[2, draw.permutation(256)[:distance]] ^= 1
    groups = group_copies(
        [Meme(Picture(str(at), None, np.packbits(row).tobytes()), "", "") for at, row in enumerate(bits)]
    )
    assert (groups[0] == groups[1], groups[0] == groups[2]) == (False, distance < 32)


@pytest.mark.parametrize(("ours", "theirs"), [(0, 5), (3, 700), (700, 3), (700, 600)])
def test_candidate_copies_are_those_that_comparing_every_pair_finds(ours, theirs):
    draw = np.random.default_rng(0)
    originals = draw.integers(2, size=(200, 256), dtype=np.uint8)

    def meme(number):
        bits = originals[draw.integers(200)] ^ (draw.random(256) < 0.06)
        pictures = [None, Picture("plain", None), *[Picture(str(number), None, np.packbits(bits).tobytes())] * 40]
        return Meme(pictures[number % 42], "rare" if number % 50 == 0 else "usual", "")

    def are_alike(one, other):
        return one.lookup == other.lookup and (one.picture == other.picture or look_alike(one.pdq, other.pdq))

    memes, others = [*map(meme, range(ours))], [*map(meme, range(2100, 2100 + theirs))]
    expected = [[at for at, other in enumerate(others) if are_alike(each, other)] for each in memes]
    assert candidate_copies(memes, others) == expected
