from io import BytesIO
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import ExifTags, Image, ImageOps

from memesift.inputs.pictures import decode_picture, read_again, render_for_viewer
from memesift.inputs.pictures.frames import declared_pixels
from memesift.inputs.pictures.views import Shape, choose_frames, plan, tiles
from memesift.schema import limits
from tests.support.memes import drawing, encoded, picture
from tests.support.pictures import animation, in_ink, strip

FRAMES = [drawing(seed) for seed in range(3)]
SIDES = st.integers(1, 20_000)


def seen(data):
    return [view.pixels().tobytes() for view in decode_picture(data).views()]


def rgb(*images):
    return [image.convert("RGB").tobytes() for image in images]


def dotted(image, number):
    """A frame that is all but the same."""
    image = image.copy()
    image.putpixel((number, 0), (1, 2, 3))
    return image


@pytest.mark.parametrize("kind", ["PNG", "GIF", "WEBP", "TIFF"])
def test_each_frame_is_a_view_and_the_format_makes_no_difference(kind):
    data = animation(FRAMES, kind)
    assert seen(data) == rgb(*FRAMES)
    assert decode_picture(data) == decode_picture(animation(FRAMES))


def test_an_avif_may_move_too():
    assert len(set(seen(animation(FRAMES, "AVIF")))) == 3


def test_every_frame_is_turned_upright():
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    assert seen(animation([each.rotate(90, expand=True) for each in FRAMES], "WEBP", exif=exif)) == rgb(*FRAMES)


def test_a_view_is_named_after_its_picture():
    moving = decode_picture(animation(FRAMES))
    assert [view.digest.removeprefix(moving.digest) for view in moving.views()] == ["", "-1", "-2"]


def test_the_file_is_read_once_for_all_further_views():
    data, reads = animation(FRAMES), []
    views = read_again(decode_picture(data), lambda: reads.append(None) or data).views()
    assert (rgb(views[2].pixels(), views[1].pixels()), len(reads)) == (rgb(FRAMES[2], FRAMES[1]), 1)
    assert rgb(views[1].pixels()) == rgb(FRAMES[1])


@pytest.mark.parametrize("at", [1, 17, 39])
def test_a_flash_of_one_frame_is_scored(at):
    frames = [dotted(FRAMES[0], number) for number in range(40)]
    frames[at] = FRAMES[1]
    views = seen(animation(frames))
    assert (len(views), FRAMES[1].tobytes() in views) == (8, True)


def test_the_frame_that_stays_longest_is_scored_however_loud_the_others():
    frames = [*map(drawing, range(12)), dotted(drawing(0), 0)]
    even, slow = (animation(frames, duration=[20] * 12 + [last]) for last in (20, 5000))
    assert [frames[-1].tobytes() in seen(each) for each in (even, slow)] == [False, True]
    assert decode_picture(even).digest != decode_picture(slow).digest


def test_the_digest_covers_a_frame_that_is_not_scored():
    frames = [drawing(seed) for seed in range(12)]
    one, other = (animation([*frames, dotted(frames[0], number)]) for number in (1, 2))
    assert seen(one) == seen(other)
    assert len({decode_picture(each).digest for each in (one, other, picture(0))}) == 3


@pytest.mark.parametrize("kind", ["PNG", "GIF", "WEBP", "TIFF"])
def test_a_cut_off_animation_keeps_the_frames_that_came(kind):
    whole = animation(FRAMES, kind)
    cut = whole[: len(whole) * 9 // 10]
    assert (decode_picture(cut).cut_off, decode_picture(whole).cut_off) == (True, False)
    assert seen(cut)[:2] == rgb(*FRAMES[:2])
    assert kind == "WEBP" or seen(cut)[2][:300] == FRAMES[2].tobytes()[:300]


@pytest.mark.parametrize("kind", ["PNG", "WEBP", "TIFF"])
def test_transparency_hides_nothing_whichever_background_it_was_drawn_for(kind):
    grey, white, black = FRAMES[0].convert("L"), *(Image.new("L", FRAMES[0].size, level) for level in (255, 0))
    assert seen(encoded(in_ink(grey, "black"), kind, lossless=True)) == rgb(ImageOps.invert(grey), black)
    assert seen(encoded(in_ink(grey, "white"), kind, lossless=True)) == rgb(white, grey)


def test_a_transparent_colour_is_transparency_in_any_depth():
    levels = np.array([[0, 100, 255]], np.uint8)
    forms = [
        encoded(Image.fromarray(levels), transparency=100),
        encoded(Image.fromarray(levels).convert("P"), "GIF", transparency=100),
        encoded(Image.fromarray(levels.astype(np.uint16) * 257), transparency=100 * 257),
    ]
    assert [[each[3] for each in seen(form)] for form in forms] == [[255, 0]] * 3
    assert len({decode_picture(form).digest for form in forms}) == 1


def test_a_gif_that_turns_transparent_after_its_first_frame_hides_nothing():
    lettering = Image.frombytes("P", (2, 1), b"\0\1")
    lettering.putpalette([0, 0, 0, 0, 0, 1])
    lettering.info["transparency"] = 0
    opaque, clear = encoded(Image.new("RGB", (2, 1), "red"), "GIF", disposal=2), encoded(lettering, "GIF")
    screen = 13 + (6 << (clear[10] & 7))
    frame = bytearray(clear[screen:])
    descriptor = frame.index(b",") + 10
    frame[descriptor - 1] |= 0x80 | clear[10] & 7  # its palette is now its own
    frame[descriptor:descriptor] = clear[13:screen]
    assert seen(opaque[:-1] + frame)[1:] == [bytes([255, 255, 255, 0, 0, 1]), bytes([0, 0, 0, 0, 0, 1])]


@pytest.mark.parametrize("turn", [0, 90])
def test_a_strip_is_scored_whole_and_in_tiles(turn):
    panels = [drawing(seed, (64, 64)) for seed in range(5)]
    whole, *pairs = (strip(each).rotate(turn, expand=True) for each in (panels, *pairwise(panels)))
    assert seen(encoded(whole)) == rgb(whole, *pairs)


@given(SIDES, SIDES, st.integers(2, 15))
def test_any_square_of_a_strip_is_whole_in_a_tile(width, height, most):
    boxes = tiles((width, height), most)
    spans = [box[width < height :: 2] for box in boxes]
    across, along = sorted((width, height))
    assert bool(boxes) == (along > 3 * across and across >= 8)
    if boxes:
        assert (spans[0][0], spans[-1][1], len(boxes) <= most) == (0, along, True)
        assert all(end - start >= across for (_, end), (start, _) in pairwise(spans))


@given(st.lists(st.tuples(st.tuples(SIDES, st.integers(1, 200)), st.booleans()), min_size=1, max_size=8))
def test_views_are_bounded_and_each_frame_has_its_backgrounds(frames):
    views = plan([Shape(number, *each) for number, each in enumerate(frames)])
    assert len(set(views)) == len(views) <= limits.PICTURE_VIEWS
    assert sum(view.tile is None for view in views) == sum(1 + transparent for _, transparent in frames)


@given(arrays(np.uint8, st.tuples(st.integers(1, 20), st.just(3))), st.randoms())
def test_no_frame_is_chosen_twice_and_the_first_always_is(sketches, dice):
    chosen = choose_frames(sketches, [dice.random() for _ in sketches])
    assert (chosen[0], len(set(chosen))) == (0, min(len(sketches), 8))


COLOURS = [(255, 0, 0), (0, 255, 0), (0, 0, 255), (255, 255, 0), (0, 255, 255)]
PANELS = [Image.new("RGB", (400, 400), colour) for colour in COLOURS]


@pytest.mark.parametrize(
    ("make", "colours"),
    [
        (lambda: animation(PANELS, "GIF"), COLOURS),
        (lambda: encoded(strip(PANELS)), COLOURS),
        (lambda: encoded(strip(PANELS).rotate(90, expand=True)), COLOURS),
        (lambda: encoded(Image.new("RGBA", (400, 400), (255, 0, 0, 128))), [(255, 127, 127), (128, 0, 0)]),
    ],
    ids=["animation", "tall strip", "wide strip", "transparent"],
)
def test_a_reviewer_is_shown_every_view_at_full_size(make, colours):
    shown = np.asarray(Image.open(BytesIO(render_for_viewer(make())[0])), int)
    for colour in colours:
        assert (abs(shown - colour).max(axis=2) < 10).sum() > 0.9 * 400**2


@pytest.mark.parametrize("kind", ["PNG", "GIF", "WEBP", "AVIF"])
def test_an_animation_states_the_pixels_of_all_its_frames(kind):
    assert declared_pixels(animation(FRAMES, kind)) == 3 * 96 * 80
