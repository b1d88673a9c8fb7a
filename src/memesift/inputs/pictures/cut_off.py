"""Decodes what it can of a truncated file. Pillow's own switch for this is global, and accepts a bare header."""

import re
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFile

from memesift.inputs.pictures.formats import LimitedFile, open_picture
from memesift.schema.errors import BadPictureError

_MIN_SHARE = 0.5
_REFUSAL = "The picture is cut off, and less than half of it is there."
_JPEG_END = b"\xff\xd9"
_LAST_DETAIL_SCAN = rb"\xff\xda\0\x08\x01%b..\x3f"  # of one component, up to the 63rd coefficient
_RIFF_HEADER = 8  # bytes


def padded_webp(data: bytes) -> bytes | None:
    """Pads a truncated WebP to its declared length, which its decoder requires. Returns None for any other file."""
    if data[:4] != b"RIFF" or data[8:12] != b"WEBP":
        return None
    declared = int.from_bytes(data[4:8], "little") + _RIFF_HEADER
    if len(data) < _MIN_SHARE * declared:
        raise BadPictureError(_REFUSAL)
    return data.ljust(declared, b"\0") if len(data) < declared else None


def first_frame(data: bytes) -> ImageFile.ImageFile:
    """Returns the first frame, decoded as far as the data goes."""
    image = open_picture(LimitedFile(data))
    if not (_has_its_detail(image, data) if image.info.get("progressive") else _share_decoded(data) >= _MIN_SHARE):
        raise BadPictureError(_REFUSAL)
    if image.format in ("JPEG", "MPO"):  # its decoder outputs nothing unfinished until it meets the end marker
        image = open_picture(LimitedFile(data + _JPEG_END))
    try:
        image.load()
    except Exception:
        finish(image)
    return image


def finish(image: ImageFile.ImageFile) -> None:
    """Makes a frame usable after its loading failed. The part that was not decoded stays blank."""
    image.tile = []
    with suppress(OSError):
        image.load_end()


def _has_its_detail(image: ImageFile.ImageFile, data: bytes) -> bool:
    """Returns whether a progressive JPEG has its last scan of brightness detail, without which it is blurred."""
    brightness = re.escape(bytes([image.layer[0][0]]))  # type: ignore[attr-defined]
    return bool(re.search(_LAST_DETAIL_SCAN % brightness, data, re.DOTALL))


def _share_decoded(data: bytes) -> float:
    """Returns the share of pixels that are decoded: those that come out the same on two different canvases."""
    return float(np.mean(_drawn_over(data, 0) == _drawn_over(data, 1)))


def _drawn_over(data: bytes, level: int) -> NDArray[np.generic]:
    image = open_picture(LimitedFile(data))
    image.load_prepare()
    image.im = Image.new(image.im.mode, image.im.size, level).im
    image.load_prepare = lambda: None  # type: ignore[method-assign]  # a GIF's would make a new canvas
    with suppress(Exception):
        image.load()
    image.tile = []
    return np.asarray(image.getchannel(0) if len(image.getbands()) > 1 else image)
