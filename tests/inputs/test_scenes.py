"""Which samples of a video are scored. Four samples are one second."""

import random
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageChops, ImageDraw, ImageFont

from memesift.inputs.pictures.scenes import choose_samples
from tests.support.memes import drawing
from tests.support.videos import with_words

SIZE, LIMIT = (192, 96), 6
WORDS = ["apple", "river", "stone", "cloud", "tiger", "lemon", "piano", "green", "horse", "table", "night", "sugar"]


@cache
def scenery(seed):
    return drawing(seed, (600, 96))


def still(seed, samples=4):
    return [scenery(seed).crop((0, 0, *SIZE))] * samples


def pan(seed, samples):
    return [scenery(seed).crop((7 * at, 0, 7 * at + SIZE[0], SIZE[1])) for at in range(samples)]


def with_card(frames, start, words="hail again"):
    return [with_words(each, words, 11) if start <= at < start + 4 else each for at, each in enumerate(frames)]


def line(number):
    return " ".join(random.Random(number).sample(WORDS, 4))


def with_line(image, words, place=(4, 78)):
    image = image.copy()
    ImageDraw.Draw(image).text(place, words, "white", ImageFont.load_default(12), stroke_width=1, stroke_fill="black")
    return image


def with_lines(frames, lines, place=(4, 78)):
    return [with_line(each, lines[at * len(lines) // len(frames)], place) for at, each in enumerate(frames)]


def scrolling(lines, pixels_a_sample):
    page = Image.new("RGB", (SIZE[0], 16 * lines), "white")
    for number in range(lines):
        ImageDraw.Draw(page).text((4, 16 * number), line(number), "black", ImageFont.load_default(12))
    return [page.crop((0, top, SIZE[0], top + SIZE[1])) for top in range(0, page.height - SIZE[1] + 1, pixels_a_sample)]


def choose(frames):
    """Returns the positions that are scored, whole or in a collage, and those that are skipped."""
    chosen, collages, skipped = choice_of(frames)
    assert len(chosen) + len(collages) <= LIMIT
    return sorted({*chosen, *(strip.position for collage in collages for strip, _ in collage)}), skipped


def choice_of(frames):
    def planes(image):
        brightness, *colours = image.convert("YCbCr").split()
        return [np.asarray(each) for each in (brightness, *(each.reduce(2) for each in colours))]

    return choose_samples(enumerate(map(planes, frames)), LIMIT, frames.__getitem__)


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
    assert 8 in choose(still(1, 8) + still(2, 1) + still(1, 8))[0]


@pytest.mark.parametrize("count", [LIMIT, LIMIT + 1, 12])
def test_every_shot_is_either_scored_or_named_as_skipped(count):
    chosen, skipped = choose([each for seed in range(count) for each in still(seed)])
    assert (sorted(each // 4 for each in chosen + skipped), len(chosen)) == (list(range(count)), LIMIT)


@pytest.mark.parametrize(
    "footage", [still(1, 48), pan(1, 48), pan(1, 16) + pan(2, 16) + pan(3, 16)], ids=["still", "moving", "cuts"]
)
def test_every_subtitle_is_scored_and_none_is_skipped(footage):
    scored, skipped = choose(with_lines(footage, [line(number) for number in range(8)]))
    assert ({each // 6 for each in scored}, skipped) == (set(range(8)), [])


def test_subtitles_for_which_there_is_no_room_are_named_as_skipped():
    scored, skipped = choose(with_lines(still(1, 96), [line(number) for number in range(24)]))
    assert ({each // 4 for each in scored + skipped}, bool(skipped)) == (set(range(24)), True)


def test_a_strip_holds_its_whole_line_and_an_added_word_is_scored():
    lines = [*map(line, range(7)), "we are welcome", "we are welcome nowhere"]
    frames = with_lines(still(1, 36), lines) + with_lines(still(1, 4), [line(8)])
    strips = [strip for collage in choice_of(frames).collages for strip, _ in collage]
    assert any(each // 4 == 8 for each in choose(frames)[0])
    assert strips
    for strip in strips:
        assert_holds_its_line(strip, frames)


def assert_holds_its_line(strip, frames):
    left, top, right, bottom = ImageChops.difference(frames[strip.position], still(1)[0]).getbbox()
    assert (strip.box[0] <= left, strip.box[1] <= top, right <= strip.box[2], bottom <= strip.box[3]) == (True,) * 4


@pytest.mark.parametrize("shots", [1, LIMIT])
@pytest.mark.parametrize(
    "ticks",
    [[f"{at // 60}:{at % 60:02}" for at in range(51, 69)], [f"@cat {at / 4:05.2f}" for at in range(72)]],
    ids=["seconds", "every sample"],
)
def test_a_running_clock_skips_nothing_and_hides_no_card(ticks, shots):
    frames = with_lines([each for seed in range(shots) for each in still(seed, 72 // shots)], ticks)
    scored, skipped = choose(with_card(frames, 28))
    assert (any(28 <= each < 32 for each in scored), skipped) == (True, [])


def test_captions_of_one_word_are_not_taken_for_a_clock():
    words = ["morning", "a", "rivers", "is", "stones", "I", "cloudy", "tigers", "lemons", "pianos", "garden", "horses"]
    scored, skipped = choose(with_lines(still(1, 48), words))
    assert ({words[each // 4] for each in scored} >= {each for each in words if len(each) > 2}, skipped) == (True, [])


def test_every_line_of_a_short_scroll_is_scored():
    scored, skipped = choose(scrolling(15, 6))
    assert (max(np.diff([0, *scored, 24])) * 6 <= SIZE[1] - 16, skipped) == (True, [])


def test_a_scroll_of_many_screens_is_not_passed_as_seen():
    assert choose(scrolling(78, 12))[1]


def test_lines_that_each_flash_for_half_a_second_are_scored_or_named_as_skipped():
    scored, skipped = choose(with_lines(still(1, 48), [line(number) for number in range(24)]))
    assert {each // 2 for each in scored + skipped} == set(range(24))


def test_a_watermark_that_drifts_skips_nothing():
    frames = [with_line(each, "@cats of the river", (2 * at, 2 * at)) for at, each in enumerate(pan(1, 40))]
    assert choose(frames)[1] == []
