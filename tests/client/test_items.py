import sys
from io import BytesIO

import numpy as np
import pytest
from PIL import ExifTags, Image

from memesift.inputs.pictures import decode_picture
from memesift_client import limits
from memesift_client.errors import BadInputError
from memesift_client.items import picture_bytes
from tests.support import memes


def on_its_side():
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    return memes.encoded(memes.drawing(1), "JPEG", exif=exif)


@pytest.mark.parametrize(
    "file",
    [
        memes.picture(1),
        on_its_side(),
        memes.encoded(memes.drawing(1).convert("CMYK"), "JPEG"),
        memes.encoded(memes.drawing(1).quantize(), "GIF", transparency=0),
        memes.encoded(Image.fromarray(np.arange(0, 65536, 16, dtype=np.uint16).reshape(64, 64))),
    ],
    ids=["plain", "on its side", "CMYK", "transparent", "16 bits"],
)
def test_a_pil_image_is_the_same_picture_as_its_file(file):
    assert decode_picture(picture_bytes(Image.open(BytesIO(file)))).digest == decode_picture(file).digest


def test_without_pillow_a_wrong_type_is_still_named(monkeypatch):
    for name in ("PIL", "PIL.Image"):
        monkeypatch.setitem(sys.modules, name, None)
    with pytest.raises(BadInputError, match="not int"):
        picture_bytes(7)


def test_a_photo_too_large_as_png_goes_as_jpeg(monkeypatch):
    monkeypatch.setattr(limits, "PICTURE_BYTES", 100)
    assert Image.open(BytesIO(picture_bytes(memes.drawing(1)))).format == "JPEG"


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("nowhere.png", "'nowhere.png' cannot be read: No such file"),
        ("a\0b", "cannot be read"),
        ("https://example.invalid/meme.png", "never fetches a URL"),
        (np.zeros((2, 2)), "a path, bytes or a PIL image, not ndarray"),
        (Image.open(BytesIO(memes.picture(1)[:200])), "damaged"),
    ],
)
def test_what_is_no_picture_is_named(source, cause):
    with pytest.raises(BadInputError, match=cause):
        picture_bytes(source)
