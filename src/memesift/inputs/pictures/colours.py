"""Converts a frame to the sRGB pixels that a screen shows, whatever its depth, palette or colour space."""

import hashlib
import threading
from collections.abc import Callable
from io import BytesIO
from itertools import product
from typing import NamedTuple

import numpy as np
from cachetools import LRUCache, cached
from PIL import ExifTags, Image, ImageCms

_SCREEN_GAMMA = 2.2
_TOLERANCE = 2  # levels. The many profiles that mean sRGB differ by this much
_MIN_LEVELS = 128  # of a ramp's 256. Real profiles keep far more
_MODE_OF_SPACE = {"GRAY": "L", "RGB ": "RGB", "CMYK": "CMYK"}
_SIGNED = 2  # a TIFF's sample format


class Profile(NamedTuple):
    """A file's colour profile or gamma, as a conversion to sRGB."""

    mode: str
    to_srgb: Callable[[Image.Image], Image.Image]
    hides_detail: bool
    """Whether it merges so many levels that a viewer which ignores it could show another picture."""


def profile_of(image: Image.Image) -> Profile | None:
    """Returns None if the profile changes nothing. As in a browser, a broken or mismatched one is ignored."""
    if isinstance(icc := image.info.get("icc_profile"), bytes) and image.mode != "LAB":
        is_grey = image.mode in ("1", "L", "LA", "F") or image.mode.startswith("I")
        return _from_icc(icc, "CMYK" if image.mode == "CMYK" else "L" if is_grey else "RGB")
    if (gamma := image.info.get("gamma")) and "srgb" not in image.info:  # a PNG's
        levels = [round(255 * (level / 255) ** (1 / gamma / _SCREEN_GAMMA)) for level in range(256)]
        return _if_visible("RGB", lambda each: each.point(levels * 3))
    return None


def to_screen_colours(image: Image.Image, profile: Profile | None) -> Image.Image:
    """Returns an RGB image, or RGBa if any of it is transparent. Premultiplied alpha zeroes invisible pixels.

    If there is nothing to convert, it shares its pixels with `image`.
    """
    alpha = None
    if image.mode == "F" or image.mode.startswith("I"):
        image = _in_eight_bits(image)
    if image.has_transparency_data:
        image = image if image.mode == "RGBA" else image.convert("RGBA")
        alpha = image.getchannel("A")
    seen = profile.to_srgb(_in_mode(image, profile.mode)) if profile else _in_mode(image, "RGB")
    if alpha and alpha.getextrema()[0] != 255:
        seen.putalpha(alpha)
        seen = seen.convert("RGBa")
    seen.info.clear()
    return seen


def _in_mode(image: Image.Image, mode: str) -> Image.Image:
    """Does what `convert` does, but without a copy of pixels that are already in the mode."""
    return image._new(image.im) if image.mode == mode else image.convert(mode)


def _in_eight_bits(image: Image.Image) -> Image.Image:
    """Scales a deep grey image to 8 bits. Pillow's conversion would clip all but the darkest levels to white."""
    levels = np.asarray(image)
    if image.mode.startswith("I;16"):
        grey = Image.fromarray((levels >> 8).astype(np.uint8))
    else:
        if image.mode == "I" and image.getexif().get(ExifTags.Base.SampleFormat) != _SIGNED:
            levels = levels.view(np.uint32)
        # No tag says which number is white. The median tells, as one stray pixel must not darken the rest.
        typical = np.median(lit) if len(lit := levels[levels > 0]) else 0
        fullest = 2**32 - 1 if levels.dtype == np.uint32 else 2**31 - 1
        white = next((each for each in (1, 255, 2**16 - 1) if typical <= each), fullest)
        shares = np.nan_to_num(levels.astype(np.float32), copy=False).clip(0, white) / np.float32(white)
        grey = Image.fromarray((shares * 255).round().astype(np.uint8))
    if "transparency" in image.info:
        grey.putalpha(Image.fromarray(levels != image.info["transparency"]))
    return grey


@cached(LRUCache(32), key=lambda icc, mode: (hashlib.sha256(icc).digest(), mode), lock=threading.Lock())
def _from_icc(icc: bytes, mode: str) -> Profile | None:
    try:
        theirs = ImageCms.ImageCmsProfile(BytesIO(icc))
        if _MODE_OF_SPACE.get(theirs.profile.xcolor_space) != mode:
            return None
        transform = ImageCms.buildTransform(theirs, ImageCms.createProfile("sRGB"), mode, "RGB")
    except (OSError, ValueError, ImageCms.PyCMSError):
        return None
    return _if_visible(mode, transform.apply)


def _if_visible(mode: str, to_srgb: Callable[[Image.Image], Image.Image]) -> Profile | None:
    """Returns the profile only if it visibly changes a ramp of greys or a grid of colours."""
    bands = Image.getmodebands(mode)
    greys = [(0, 0, 0, level) if mode == "CMYK" else (level,) * bands for level in range(256)]
    colours = np.array([*greys, *product(range(0, 256, 51), repeat=bands)], np.uint8)
    probe = Image.frombytes(mode, (len(colours), 1), colours.tobytes())
    [shown], [plain] = np.asarray(to_srgb(probe), int), np.asarray(probe.convert("RGB"), int)
    if abs(shown - plain).max() <= _TOLERANCE:
        return None
    return Profile(mode, to_srgb, hides_detail=len(np.unique(shown[: len(greys)], axis=0)) < _MIN_LEVELS)
