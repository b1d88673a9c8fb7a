"""Computes what a picture's copies are recognised by: its PDQ hashes and its signature."""

from typing import NamedTuple

import numpy as np
import pdqhash
from numpy.typing import NDArray
from PIL import Image

from memesift.inputs.pictures.trimming import Grey, commonest_shade, find_regions
from memesift.inputs.pictures.views import on_background
from memesift.matching.signatures import Signature, Sketch
from memesift.schema.meme import PDQ_BYTES

_SIDE = 256  # PDQ works at 64 x 64, so more pixels only cost time
_PDQ_MIN_QUALITY = 50
_BACKGROUND = 128  # on grey, both black and white lettering stay visible
_THUMBNAIL_SIDE = 32
_PART_SIDE = 64
_NEGLIGIBLE_BORDER = 1  # pixels


class Fingerprints(NamedTuple):
    fingerprint: bytes
    """The PDQ hash. A picture too plain or dark for that to be reliable has a grey thumbnail after it."""
    signature: bytes
    pdq_variants: bytes


def fingerprints(frame: Image.Image) -> Fingerprints:
    small = on_background(frame.resize((_SIDE, _SIDE), Image.Resampling.BOX), _BACKGROUND)
    grey = np.asarray(small.convert("L"))
    regions = find_regions(grey)
    parts = [_resized(region.of(grey), _PART_SIDE) for region in regions]

    whole, is_reliable = _pdq_in_eight_orientations(np.asarray(small))
    fingerprint = whole[:PDQ_BYTES] + (b"" if is_reliable else _resized(grey, _THUMBNAIL_SIDE).tobytes())
    trimmed = (
        _pdq_in_eight_orientations(np.dstack([part] * 3))
        for region, part in zip(regions, parts, strict=True)
        if min(region.height, region.width) < _SIDE - _NEGLIGIBLE_BORDER
    )
    # The hash of a plain picture would match any other plain picture's.
    variants = b"".join(hashes for hashes, reliable in [(whole, is_reliable), *trimmed] if reliable)

    aspect_ratios = (frame.width / frame.height * region.width / region.height for region in regions)
    signature = Signature(tuple(map(Sketch.of, parts, aspect_ratios)), commonest_shade(regions[0].of(grey))[1])
    return Fingerprints(fingerprint, signature.to_bytes(), variants)


def _pdq_in_eight_orientations(colours: NDArray[np.uint8]) -> tuple[bytes, bool]:
    """Returns the hashes end to end, the upright one first, and whether they are reliable."""
    hashes, quality = pdqhash.compute_dihedral(colours)
    return np.packbits(np.array(hashes, np.uint8)).tobytes(), quality >= _PDQ_MIN_QUALITY


def _resized(grey: Grey, side: int) -> Grey:
    return np.asarray(Image.fromarray(grey).resize((side, side), Image.Resampling.BOX))
