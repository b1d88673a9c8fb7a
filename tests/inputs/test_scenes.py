"""Which samples of a video are scored. Four samples are one second."""

from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from memesift.inputs.pictures.scenes import choose_samples
from tests.support.memes import drawing
from tests.support.videos import with_words

SIZE, LIMIT = (192, 96), 6


@cache
def scenery(seed):
    return drawing(seed, (600, 96))


def still(seed, samples=4):
    return [scenery(seed).crop((0, 0, *SIZE))] * samples


def pan(seed, samples):
    return [scenery(seed).crop((7 * at, 0, 7 * at + SIZE[0], SIZE[1])) for at in range(samples)]


def with_card(frames, start, words="hail again"):
    return [with_words(each, words, 11) if start <= at < start + 4 else each for at, each in enumerate(frames)]


def choose(frames):
    def planes(image):
        brightness, *colours = image.convert("YCbCr").split()
        return [np.asarray(each) for each in (brightness, *(each.reduce(2) for each in colours))]

    return choose_samples(enumerate(map(planes, frames)), LIMIT)


@pytest.mark.parametrize("samples", [1, 2, 3, 20])
def test_a_still_picture_is_scored_once(samples):
    assert choose(still(1, samples)) == ([0], [])


@settings(max_examples=15)
@given(st.sampled_from(["still", "moving", "cuts"]), st.integers(0, 36))
def test_a_second_of_small_words_is_scored_wherever_it_is(kind, start):
    footage = {
        "still": still(1, 40),
        "moving": pan(1, 40),
        "cuts": [each for seed in range(10) for each in pan(seed, 4)],
    }
    chosen, _ = choose(with_card(footage[kind], start))
    assert any(start <= each < start + 4 for each in chosen)
    assert len(chosen) <= LIMIT


def test_a_word_that_is_added_for_a_second_is_scored():
    frames = [with_words(each, "we are welcome", 11) for each in still(1, 20)]
    frames[9:13] = [with_words(each, "we are welcome not", 11) for each in still(1)]
    assert choose(frames) == ([9 + 1], [])


def test_words_that_fade_in_are_scored_at_their_clearest():
    [plain], [written] = still(1, 1), with_card(still(1, 1), 0)
    shares = [0, 0, 0.2, 0.4, 0.6, 0.8, 1, 1, 1, 0.8, 0.6, 0.4, 0.2, 0, 0]
    assert choose([Image.blend(plain, written, share) for share in shares]) == ([7], [])


def test_motion_alone_skips_nothing():
    chosen, skipped = choose(pan(1, 50))
    assert (len(chosen), skipped) == (LIMIT, [])


def test_a_shot_that_comes_back_is_scored_once():
    chosen, skipped = choose((still(1) + still(2)) * 5)
    assert (sorted(each // 4 % 2 for each in chosen), skipped) == ([0, 1], [])


def test_a_flash_is_scored_if_there_is_room():
    assert 8 in choose(still(1, 8) + still(2, 1) + still(1, 8)).chosen


@pytest.mark.parametrize("count", [LIMIT, LIMIT + 1, 12])
def test_every_shot_and_every_caption_is_either_scored_or_named_as_skipped(count):
    words = ["storm at noon", "a warm picnic", "when the cat", "hail again", "the dog sees", "me on monday"]
    captions = [with_words(still(1)[0], f"{'  ' * 9 * (at // 6)}{words[at % 6]}", 11) for at in range(count)]
    for images in (captions, [still(seed)[0] for seed in range(count)]):
        chosen, skipped = choose([each for each in images for _ in range(4)])
        assert sorted(each // 4 for each in chosen + skipped) == list(range(count))
        assert len(chosen) == LIMIT
