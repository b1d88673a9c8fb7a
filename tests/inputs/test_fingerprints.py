from io import BytesIO

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageOps

from memesift.inputs.pictures import decode_picture, read_again
from memesift.inputs.pictures.trimming import Region, at_full_size, trim
from tests.support.altered_copies import library_pdq, scene, screenshot


def as_png(image):
    image.save(file := BytesIO(), "PNG", compress_level=0)
    return file.getvalue()


def hashes_of(image):
    variants = decode_picture(as_png(image)).pdq_variants
    return [variants[start : start + 32] for start in range(0, len(variants), 32)]


@pytest.mark.parametrize("size", [(50, 100), (256, 256), (320, 385), (1100, 530)])
def test_the_first_hash_for_lists_is_the_librarys_at_full_size(size):
    image = scene(0).resize(size)
    assert hashes_of(image)[0] == library_pdq(image)


@pytest.mark.parametrize("turn", Image.Transpose)
def test_a_turned_picture_has_exactly_the_upright_ones_hash_among_its_own(turn):
    assert library_pdq(scene(0)) in hashes_of(scene(0).transpose(turn))


@pytest.mark.parametrize("frame", [screenshot, lambda image: ImageOps.expand(image, (201, 7), "white")])
def test_a_framed_picture_has_exactly_the_bare_ones_hash_among_its_own(frame):
    assert library_pdq(scene(0)) in hashes_of(frame(scene(0)))


def test_a_picture_that_is_read_again_keeps_its_signature_and_its_hashes():
    picture = decode_picture(data := as_png(scene(1)))
    again = read_again(picture, lambda: data)
    assert (again.signature, again.pdq_variants) == (picture.signature, picture.pdq_variants)


def test_a_signature_takes_under_200_bytes():
    assert [len(decode_picture(as_png(each)).signature) for each in (scene(0), screenshot(scene(0)))] == [99, 196]


def test_the_picture_in_a_screenshot_is_found_to_the_pixel():
    page = screenshot(scene(0))
    inside = trim(np.asarray(page.convert("L").resize((256, 256), Image.Resampling.BOX))).pasted[-1]
    assert at_full_size(inside, 256, page) == Region(220, 500, 20, 340)


@settings(max_examples=30)
@given(st.integers(1, 300), st.integers(1, 12), st.integers(0, 20), st.integers(0, 1000))
def test_a_picture_of_any_shape_gets_a_signature_and_whole_hashes(width, height, border, seed):
    pixels = np.random.default_rng(seed).integers(256, size=(height, width, 3), dtype=np.uint8)
    picture = decode_picture(as_png(ImageOps.expand(Image.fromarray(pixels), border)))
    assert (len(picture.signature) in (99, 196), len(picture.pdq_variants) % 32) == (True, 0)
