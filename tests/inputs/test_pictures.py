import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image

from memesift.inputs import pictures
from memesift.inputs.pictures import decode_picture
from memesift.schema.errors import BadPictureError, TooLargeError
from tests.support.memes import drawing, encoded, picture

TO_STORED = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_90,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_270,
}


@pytest.mark.parametrize("orientation", TO_STORED)
def test_a_picture_is_turned_upright(orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    stored = encoded(drawing(1).transpose(TO_STORED[orientation]), exif=exif)
    assert decode_picture(stored).pixels().tobytes() == drawing(1).tobytes()


@pytest.mark.parametrize(("kind", "options"), [("BMP", {}), ("TIFF", {}), ("GIF", {}), ("WEBP", {"lossless": True})])
def test_every_lossless_form_is_the_same_picture(kind, options):
    assert decode_picture(encoded(drawing(1), kind, **options)) == decode_picture(picture(1))


def test_sixteen_bit_grey_is_scaled_and_not_clipped():
    grey = drawing(1).convert("L")
    deep = Image.fromarray(np.asarray(grey).astype(np.uint16) * 257)
    assert decode_picture(encoded(deep)) == decode_picture(encoded(grey))


def test_black_and_white_both_show_against_transparency():
    image = Image.frombytes("RGBA", (3, 1), bytes([0, 0, 0, 255, 0, 0, 0, 0, 255, 255, 255, 255]))
    assert list(decode_picture(encoded(image)).pixels().convert("L").tobytes()) == [0, 128, 255]


@pytest.mark.parametrize("size", [(1, 1), (1, 3000), (3000, 1)])
def test_any_shape_is_a_picture(size):
    assert decode_picture(encoded(Image.new("RGB", size))).pixels().size == size


def test_a_large_picture_is_not_held_decoded():
    large = decode_picture(encoded(Image.new("L", (2500, 2000), 7)))
    assert large.pixels() is not large.pixels()
    assert large.pixels().getpixel((0, 0)) == (7, 7, 7)


def test_too_many_pixels_are_refused():
    with pytest.raises(TooLargeError, match="50 megapixels"):
        decode_picture(encoded(Image.new("1", (8000, 7000))))


def test_a_file_that_is_cut_off_is_refused():
    with pytest.raises(BadPictureError, match="cut off"):
        decode_picture(picture(1)[:300])


@given(st.sampled_from(["PNG", "JPEG", "GIF", "WEBP", "BMP"]), st.integers(0, 300), st.binary(min_size=1, max_size=4))
def test_a_damaged_file_gives_a_picture_or_a_clear_error(kind, at, damage):
    whole = encoded(drawing(1, (24, 24)), kind)
    try:
        mode = decode_picture(whole[:at] + damage + whole[at + len(damage) :]).pixels().mode
    except (BadPictureError, TooLargeError):
        return
    assert mode == "RGB"


def test_a_file_that_comes_again_is_decoded_only_if_its_pixels_are_needed(monkeypatch):
    data, decodes = picture(987), []
    first = decode_picture(data, "first")
    monkeypatch.setattr(pictures, "decode_pixels", lambda data: decodes.append(data) or first.pixels())
    again = decode_picture(data, "again")
    assert (again.digest, again.pdq, again.stem, decodes) == (first.digest, first.pdq, "again", [])
    assert (again.pixels(), decodes) == (first.pixels(), [data])


def test_a_viewer_gets_pixels_and_nothing_else_of_the_file():
    exif = Image.Exif()
    exif[ExifTags.Base.Artist] = "secret"
    shown, media_type = pictures.for_a_viewer(encoded(drawing(1), "JPEG", exif=exif, comment="secret") + b"secret")
    assert (media_type, decode_picture(shown).pixels().size) == ("image/jpeg", drawing(1).size)
    assert b"secret" not in shown
