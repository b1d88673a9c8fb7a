import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from memesift.matching.list_index import LARGEST_DISTANCE, ListIndex
from tests.support.altered_copies import CHANGES, library_pdq, posted, scene


@settings(max_examples=25)
@given(st.integers(0, LARGEST_DISTANCE), st.integers(0, 1000))
def test_a_hash_matches_up_to_the_distance_and_no_further_however_evenly_its_bits_differ(distance, seed):
    draw = np.random.default_rng(seed)
    bits = draw.integers(2, size=(50, 256), dtype=np.uint8)
    index = ListIndex(np.packbits(bits).tobytes(), distance)
    one_piece_after_another = np.arange(256).reshape(16, 16)[draw.permutation(16)].T.ravel()
    for flipped, expected in [(distance, (distance, 17)), (distance + 1, None)]:
        query = bits[17].copy()
        query[one_piece_after_another[:flipped]] ^= 1
        assert index.nearest(bytes(32) + np.packbits(query).tobytes()) == expected


@pytest.mark.parametrize("change", ["a border", "a screenshot", "a mirror", "a quarter turn"])
def test_a_listed_picture_is_found_when_it_is_turned_or_framed(change):
    index = ListIndex(b"".join(library_pdq(scene(seed)) for seed in range(3)))
    assert index.nearest(posted(CHANGES[change](scene(1))).picture.pdq_variants).position == 1
    assert index.nearest(posted(CHANGES[change](scene(3))).picture.pdq_variants) is None


def test_a_pictures_own_hash_matches_at_distance_zero():
    picture = posted(scene(0)).picture
    assert ListIndex(picture.pdq, distance=0).nearest(picture.pdq_variants) == (0, 0)


def test_a_blank_picture_and_an_empty_list_match_nothing():
    blank = posted(Image.new("RGB", (200, 200), "white")).picture
    assert ListIndex(blank.fingerprint[:32]).nearest(blank.pdq_variants) is None
    assert ListIndex(b"").nearest(bytes(32)) is None
