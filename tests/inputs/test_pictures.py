import hashlib
import struct
import sys
import zlib
from weakref import WeakValueDictionary

import numpy as np
import pillow_heif
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import ExifTags, Image, ImageFile, PngImagePlugin

from memesift.inputs import pictures
from memesift.inputs.pictures import decode_picture, known_picture, render_for_viewer
from memesift.inputs.pictures.frames import Frames
from memesift.schema.errors import BadPictureError, TooLargeError
from tests.support.memes import drawing, encoded, picture
from tests.support.pictures import animation, in_ink, profile, srgb_profile

pillow_heif.register_heif_opener()  # to write one

TO_STORED = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_90,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_270,
}
STILL, GREY = drawing(1), drawing(1).convert("L")
LEVELS = np.asarray(GREY)
NOISE = Image.fromarray(np.random.default_rng(0).integers(0, 256, (160, 96, 3), np.uint8))


def distance(image, other):
    return np.abs(np.asarray(image.convert("RGB"), int) - np.asarray(other.convert("RGB"))).mean()


def png_chunk(name, content=b""):
    return struct.pack(">I", len(content)) + name + content + struct.pack(">I", zlib.crc32(name + content))


def png_header(width, height):
    return b"\x89PNG\r\n\x1a\n" + png_chunk(b"IHDR", struct.pack(">2I5B", width, height, 8, 0, 0, 0, 0))


def gif(frames, side=1):
    frame = bytes.fromhex("2c 0000 0000 0100 0100 00 02 02 4401 00")
    return b"GIF89a" + struct.pack("<2H3B", side, side, 0x80, 0, 0) + b"\xff\0\0\0\xff\0" + frame * frames + b";"


def test_a_still_is_named_by_its_size_and_pixels_as_in_preprocessing_version_1():
    still = decode_picture(picture(1))
    assert still.digest == hashlib.sha256(b"96x80:" + STILL.tobytes()).hexdigest()
    assert (still.views(), still.cut_off, still.pixels().tobytes()) == ([still], False, STILL.tobytes())


@pytest.mark.parametrize("kind", ["PNG", "TIFF", "WEBP"])
@pytest.mark.parametrize("orientation", TO_STORED)
def test_a_picture_is_turned_upright(orientation, kind):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    stored = encoded(STILL.transpose(TO_STORED[orientation]), kind, exif=exif, lossless=True)
    assert decode_picture(stored) == decode_picture(picture(1))


LOSSLESS = {
    "BMP": lambda: encoded(STILL, "BMP"),
    "TIFF": lambda: encoded(STILL, "TIFF"),
    "compressed TIFF": lambda: encoded(STILL, "TIFF", compression="tiff_lzw"),
    "CMYK": lambda: encoded(STILL.convert("CMYK"), "TIFF"),
    "GIF": lambda: encoded(STILL, "GIF"),
    "WebP": lambda: encoded(STILL, "WEBP", lossless=True),
    "palette": lambda: encoded(STILL.quantize()),
    "unused transparent colour": lambda: encoded(STILL, transparency=(1, 2, 3)),
    "opaque alpha": lambda: encoded(STILL.convert("RGBA")),
    "two equal pages": lambda: animation([STILL, STILL], "TIFF"),
    "sRGB profile": lambda: encoded(STILL, icc_profile=srgb_profile()),
    "another maker's sRGB profile": lambda: encoded(STILL, icc_profile=profile()),
    "broken profile": lambda: encoded(STILL, icc_profile=b"none"),
    "profile for other channels": lambda: encoded(STILL, icc_profile=profile("GRAY", lambda level: level)),
    "profile that swaps channels": lambda: encoded(
        Image.merge("RGB", STILL.split()[::-1]), icc_profile=profile(primaries=(2, 1, 0))
    ),
    "broken EXIF": lambda: encoded(STILL, exif=b"Exif\0\0not a directory"),
}
LOSSLESS_GREY = {
    "RGB": lambda: encoded(GREY.convert("RGB")),
    "opaque alpha": lambda: encoded(GREY.convert("LA")),
    "16-bit PNG": lambda: encoded(Image.fromarray(LEVELS.astype(np.uint16) * 257)),
    "16-bit big-endian TIFF": lambda: encoded(Image.fromarray((LEVELS.astype(np.uint16) * 257).astype(">u2")), "TIFF"),
    "32-bit TIFF to 255": lambda: encoded(GREY.convert("I"), "TIFF"),
    "32-bit TIFF to 65535": lambda: encoded(Image.fromarray(LEVELS.astype(np.int32) * 257), "TIFF"),
    "32-bit TIFF in full": lambda: encoded(Image.fromarray(LEVELS.astype(np.int32) * (2**31 // 255)), "TIFF"),
    "float TIFF to 1": lambda: encoded(Image.fromarray(LEVELS / np.float32(255)), "TIFF"),
    "float TIFF to 255": lambda: encoded(GREY.convert("F"), "TIFF"),
}


@pytest.mark.parametrize("form", LOSSLESS)
def test_every_lossless_form_is_the_same_picture(form):
    assert decode_picture(LOSSLESS[form]()) == decode_picture(picture(1))


@pytest.mark.parametrize("form", LOSSLESS_GREY)
def test_grey_of_any_depth_is_the_same_picture(form):
    assert decode_picture(LOSSLESS_GREY[form]()) == decode_picture(encoded(GREY))


@given(
    arrays(np.uint8, st.tuples(st.integers(1, 12), st.integers(1, 12), st.just(4))),
    st.sampled_from(["TIFF", "WEBP"]),
)
def test_any_pixels_are_the_same_picture_in_another_format(pixels, kind):
    image = Image.fromarray(pixels)
    assert decode_picture(encoded(image, kind, lossless=True)) == decode_picture(encoded(image))


def test_stray_floats_do_not_darken_the_rest():
    levels = LEVELS / np.float32(255)
    levels[0, :3] = 1e9, np.nan, -np.inf
    seen = np.asarray(decode_picture(encoded(Image.fromarray(levels), "TIFF")).pixels())[..., 0]
    assert (seen[0, :3].tolist(), seen[1:].tolist()) == ([255, 0, 0], LEVELS[1:].tolist())


@pytest.mark.parametrize(
    ("kind", "mode", "options"),
    [
        ("JPEG", "RGB", {"progressive": True}),
        ("JPEG", "CMYK", {}),
        ("JPEG", "L", {}),
        ("TIFF", "LAB", {}),
        ("WEBP", "RGB", {}),
        ("AVIF", "RGB", {}),
        ("HEIF", "RGB", {}),
    ],
)
def test_a_lossy_form_is_nearly_the_same_picture(kind, mode, options):
    lossy = decode_picture(encoded(STILL.convert(mode), kind, **options))
    assert (lossy.view_count, lossy.cut_off) == (1, False)
    assert distance(lossy.pixels(), GREY if mode == "L" else STILL) < 10


def test_a_camera_s_second_picture_is_not_one_that_a_viewer_sees():
    assert decode_picture(animation([STILL, drawing(2)], "MPO")) == decode_picture(encoded(STILL, "JPEG"))


def test_linear_light_is_brightened_as_a_viewer_would():
    linear, gamma = GREY.point(lambda level: round(255 * (level / 255) ** 2.2)), PngImagePlugin.PngInfo()
    gamma.add(b"gAMA", struct.pack(">I", 100_000))
    assert distance(linear, GREY) > 30
    for options in ({"icc_profile": profile("GRAY", lambda level: level)}, {"pnginfo": gamma}):
        assert distance(decode_picture(encoded(linear, **options)).pixels(), GREY) < 3


def test_a_profile_that_blacks_a_picture_out_does_not_hide_it():
    dark, plain = decode_picture(encoded(STILL, icc_profile=profile(curve=lambda level: 0))).views()
    assert (dark.pixels().getbbox(), plain.pixels().tobytes()) == (None, STILL.tobytes())


def test_without_its_extra_a_heic_is_refused_by_the_extra_s_name(monkeypatch):
    heic = encoded(drawing(77), "HEIF")
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    with pytest.raises(BadPictureError, match=r"memesift\[heic\]"):
        decode_picture(heic)


@pytest.mark.parametrize(
    ("data", "named"),
    [
        (b"", "an empty file"),
        (b"\xef\xbb\xbf\n<!DOCTYPE HTML><title>Not found</title>", "an HTML page"),
        (b"<html><body><svg></svg>", "an HTML page"),
        (b'<?xml version="1.0"?>\n<!-- drawn -->\n<svg xmlns="http://www.w3.org/2000/svg"><title/></svg>', "an SVG"),
        (b'<?xml version="1.0"?><Error><Code>AccessDenied</Code></Error>', "an XML document"),
        (b"\0\0\0\x18ftypmp42\0\0\0\0mp42isom", "video is damaged or cut off"),
        (b"\0\0\0\x14ftypqt  \0\0\0\0qt  ", "video is damaged or cut off"),
        (b"\x1a\x45\xdf\xa3\x9f\x42\x86\x81", "video is damaged or cut off"),
        (b"RIFF\0\0\0\0AVI LIST", "a video, but not in a supported format"),
        (b"%PDF-1.7\n", "a PDF document"),
        (b'{"error": "gone"}', "is text"),
        (b"BMW is a car", "is text"),
        (b"\x89PNG\r\n\x1a\n", "cut off: it starts as PNG"),
        (b"\0\1\2\3", "is not a picture"),
    ],
)
def test_what_is_not_a_picture_is_named(data, named):
    with pytest.raises(BadPictureError, match=named):
        decode_picture(data)


@pytest.mark.parametrize("size", [(1, 1), (1, 3000), (3000, 1), (1, 65_535)])
def test_any_shape_is_a_picture(size):
    thin = decode_picture(data := encoded(Image.new("RGB", size)))
    assert (thin.pixels().size, thin.view_count) == (size, 1)
    assert decode_picture(render_for_viewer(data)[0]).pixels().getpixel((0, 0)) < (30, 30, 30)


def test_large_pictures_are_held_decoded_only_while_there_is_room(monkeypatch):
    monkeypatch.setattr(pictures, "_LARGE_PIXELS_IN_MEMORY", 9_000_000)
    monkeypatch.setattr(pictures, "_large_in_memory", WeakValueDictionary())
    files = [encoded(Image.new("L", (2500, 2000), shade), "BMP") for shade in (7, 8, 9)]
    first, second = map(decode_picture, files[:2])
    assert first.pixels() is first.pixels()
    assert second.pixels() is not second.pixels()
    assert second.pixels().getpixel((0, 0)) == (8, 8, 8)
    del first
    third = decode_picture(files[2])
    assert third.pixels() is third.pixels()


def test_a_frame_keeps_its_pixels_when_the_next_is_decoded():
    pages = [drawing(seed) for seed in range(3)]
    for kind in ("PNG", "TIFF", "WEBP"):
        frames = list(Frames(animation(pages, kind)).read())
        assert [frame.pixels.tobytes() for frame in frames] == [page.tobytes() for page in pages]


PAST_A_LIMIT = {
    "50 megapixels": lambda: png_header(8000, 7000) + png_chunk(b"IDAT"),
    "than 50 megapixels": lambda: png_header(60_000, 60_000) + png_chunk(b"IDAT"),
    "65,535 pixels long": lambda: png_header(1_000_000, 50) + png_chunk(b"IDAT"),
    "1,000 frames": lambda: gif(10_000),
    "200 megapixels": lambda: gif(9, side=5000),
    "too many blocks": lambda: gif(0)[:-1] + b"\1" * 600_000,
    "500 scans": lambda: encoded(STILL, "JPEG", progressive=True)[:-2] + b"\xff\xda\0\x08\x01\x01\0\x01\x3f\0" * 500,
}


@pytest.mark.parametrize("limit", PAST_A_LIMIT)
def test_past_a_limit_a_picture_is_refused_before_any_of_it_is_decoded(limit, monkeypatch):
    data = PAST_A_LIMIT[limit]()
    monkeypatch.delattr(ImageFile.ImageFile, "load_prepare")
    with pytest.raises(TooLargeError, match=limit):
        decode_picture(data)


def test_a_stored_picture_that_is_longer_than_a_new_one_may_be_still_opens():
    data = encoded(Image.new("RGB", (70_000, 10), "red"))
    with pytest.raises(TooLargeError):
        decode_picture(data)
    stored = known_picture(lambda: data, "digest", None, view_count=2)
    assert stored.pixels().size == (70_000, 10)
    assert stored.further_pixels()


def test_the_last_frame_within_the_limit_is_read():
    assert decode_picture(gif(1000)).pixels().getpixel((0, 0)) == (255, 0, 0)


def test_a_frame_that_outgrows_its_canvas_is_held_to_the_limit():
    with pytest.raises(TooLargeError, match="50 megapixels"):
        decode_picture(gif(1)[:-1] + bytes.fromhex("2c 401f 401f 0100 0100 00 02 02 4401 00 3b"))


def test_pages_are_counted_as_they_are_read(monkeypatch):
    monkeypatch.setattr("memesift.schema.limits.PICTURE_FRAMES", 2)
    with pytest.raises(TooLargeError, match="2 frames"):
        decode_picture(animation([drawing(seed) for seed in (71, 72, 73)], "TIFF"))


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("PNG", {}),
        ("JPEG", {}),
        ("JPEG", {"progressive": True}),
        ("GIF", {"interlace": False}),
        ("GIF", {"interlace": False, "transparency": 0}),
        ("BMP", {}),
        ("TIFF", {}),
        ("WEBP", {}),
        ("WEBP", {"lossless": True}),
    ],
)
def test_a_cut_off_file_is_read_only_if_most_of_it_is_there(kind, options):
    whole = encoded(NOISE, kind, **options)
    most, top = decode_picture(whole[: len(whole) * 8 // 10]), (0, 50, 96, 90)
    assert (most.cut_off, decode_picture(whole).cut_off) == (True, False)
    assert distance(most.pixels().crop(top), decode_picture(whole).pixels().crop(top)) < 25  # of noise, 85 apart
    with pytest.raises(BadPictureError, match="cut off"):
        decode_picture(whole[: len(whole) // 8])
    assert not ImageFile.LOAD_TRUNCATED_IMAGES


def test_black_that_was_decoded_counts_as_there():
    assert decode_picture(encoded(Image.new("RGB", (50, 50)), "BMP")[:-500]).cut_off


def test_damage_that_is_not_a_cut_is_refused_however_late_it_comes():
    whole = encoded(NOISE)
    with pytest.raises(BadPictureError, match="damaged"):
        decode_picture(whole[:-3000] + b"\xff" * 1000 + whole[-2000:])


SMALL = [drawing(seed, (24, 24)) for seed in range(3)]
FILES = [
    *(encoded(SMALL[0], kind) for kind in ("PNG", "JPEG", "GIF", "WEBP", "BMP", "TIFF", "AVIF", "HEIF")),
    *(animation(SMALL, kind) for kind in ("PNG", "GIF", "WEBP", "TIFF", "AVIF", "MPO")),
    encoded(SMALL[0], "JPEG", progressive=True, icc_profile=profile(primaries=(2, 1, 0))),
    encoded(SMALL[0].convert("F"), "TIFF"),
    encoded(in_ink(drawing(1, (12, 60)), "red")),
]


def read_in_full_or_refused(data):
    try:
        found = decode_picture(data)
    except (BadPictureError, TooLargeError):
        return
    assert [view.pixels().mode for view in found.views()] == ["RGB"] * found.view_count
    assert found.pixels().size == pictures.decode_pixels(data).size
    assert render_for_viewer(data)[0].startswith(b"\xff\xd8")


@pytest.mark.filterwarnings("ignore")
@given(st.sampled_from(FILES), st.floats(0, 1), st.binary(min_size=1, max_size=4))
def test_a_damaged_file_gives_every_view_or_a_clear_error(whole, where, damage):
    at = int(where**3 * len(whole))  # mostly in the header
    read_in_full_or_refused(whole[:at] + damage + whole[at + len(damage) :])


@pytest.mark.filterwarnings("ignore")
@given(st.sampled_from(FILES), st.integers(1, 100))
def test_a_file_cut_anywhere_gives_every_view_or_a_clear_error(whole, percent):
    read_in_full_or_refused(whole[: len(whole) * percent // 100 - 1])


@pytest.mark.filterwarnings("ignore")
@given(st.sampled_from([b"", b"<", *(each[:16] for each in FILES)]), st.binary(max_size=200))
def test_any_bytes_give_every_view_or_a_clear_error(start, rest):
    read_in_full_or_refused(start + rest)


def test_a_file_that_comes_again_is_decoded_only_if_its_pixels_are_needed(monkeypatch):
    data, decodes = picture(987), []
    first = decode_picture(data, "first")
    monkeypatch.delattr(pictures, "survey")
    monkeypatch.setattr(pictures, "decode_pixels", lambda data: decodes.append(data) or first.pixels())
    again = decode_picture(data, "again")
    assert (again.digest, again.pdq, again.stem, decodes) == (first.digest, first.pdq, "again", [])
    assert (again.pixels(), decodes) == (first.pixels(), [data])


def test_a_viewer_gets_pixels_and_nothing_else_of_the_file():
    exif = Image.Exif()
    exif[ExifTags.Base.Artist] = "secret"
    shown, media_type = render_for_viewer(encoded(STILL, "JPEG", exif=exif, comment="secret") + b"secret")
    assert media_type == "image/jpeg"
    assert distance(decode_picture(shown).pixels(), STILL) < 15
    assert b"secret" not in shown
