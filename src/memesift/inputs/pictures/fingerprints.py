"""Computes what a picture's copies are recognised by: its PDQ hashes and its signature."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pdqhash
from numpy.typing import NDArray
from PIL import Image

from memesift.inputs.pictures.standard_pdq import standard_hashes
from memesift.inputs.pictures.trimming import Grey, Region, at_full_size, commonest_shade, trim
from memesift.inputs.pictures.views import on_background
from memesift.matching.signatures import Signature, Sketch

_SIDE = 256  # PDQ works at 64 x 64, so more pixels only cost time
_PDQ_MIN_QUALITY = 50
_BACKGROUND = 128  # on grey, both black and white lettering stay visible
_THUMBNAIL_SIDE = 32
_PART_SIDE = 64
_WHOLE = Region(0, _SIDE, 0, _SIDE)


class Fingerprints(NamedTuple):
    fingerprint: bytes
    """The PDQ hash. A picture too plain or dark for that to be reliable has a grey thumbnail after it."""
    signature: bytes
    listable: tuple[Region, ...]
    """The parts that a hash list may hold. A plain part is left out, as its hash would match any other plain one's."""


def fingerprints(frame: Image.Image) -> Fingerprints:
    small = on_background(frame.resize((_SIDE, _SIDE), Image.Resampling.BOX), _BACKGROUND)
    grey = np.asarray(small.convert("L"))
    pdq, is_reliable = _pdq(np.asarray(small))
    fingerprint = pdq if is_reliable else pdq + _resized(grey, _THUMBNAIL_SIDE).tobytes()

    contents, pasted = trim(grey)
    sketches = tuple(
        Sketch.of(_resized(region.of(grey), _PART_SIDE), frame.width / frame.height * region.width / region.height)
        for region in contents
    )
    signature = Signature(sketches, flatness=commonest_shade(contents[0].of(grey))[1]).to_bytes()
    parts = [region for region in pasted if not is_plain(Image.fromarray(region.of(grey)))]
    return Fingerprints(fingerprint, signature, (_WHOLE, *parts) if is_reliable else tuple(parts))


def is_plain(grey: Image.Image) -> bool:
    """Returns whether a grey picture is too plain or dark for its PDQ hash to be reliable."""
    return not _pdq(np.dstack([_resized(np.asarray(grey), _PART_SIDE)] * 3))[1]


def pdq_variants(image: Image.Image, found: Fingerprints) -> bytes:
    """Returns the hashes by which a list may know the picture: the standard ones, and then memesift's own."""
    return standard_hashes(image, (at_full_size(region, _SIDE, image) for region in found.listable)) + _own_pdq(found)


def pdq_variants_of_video(views: Iterable[Image.Image], found: Fingerprints | None) -> bytes:
    """Returns the hash of the whole video, and then those of every view, as a list may have any of its frames."""
    return (_own_pdq(found) if found else b"") + b"".join(pdq_variants(view, fingerprints(view)) for view in views)


def _own_pdq(found: Fingerprints) -> bytes:
    return found.fingerprint if _WHOLE in found.listable else b""


def _pdq(colours: NDArray[np.uint8]) -> tuple[bytes, bool]:
    """Returns the hash, and whether it is reliable."""
    bits, quality = pdqhash.compute(colours)
    return np.packbits(bits.astype(np.uint8)).tobytes(), quality >= _PDQ_MIN_QUALITY


def _resized(grey: Grey, side: int) -> Grey:
    return np.asarray(Image.fromarray(grey).resize((side, side), Image.Resampling.BOX))
