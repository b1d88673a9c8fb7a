"""Computes what a picture's copies are recognised by: its PDQ hashes and its signature."""

from typing import NamedTuple

import numpy as np
import pdqhash
from PIL import Image

from memesift.inputs.pictures.trimming import Grey, Region, commonest_shade, find_regions
from memesift.inputs.pictures.views import on_background
from memesift.matching.signatures import Signature, Sketch

_SIDE = 256  # PDQ works at 64 x 64, so more pixels only cost time
_PDQ_MIN_QUALITY = 50
_BACKGROUND = 128  # on grey, both black and white lettering stay visible
_THUMBNAIL_SIDE = 32
_SKETCHED_SIDE = 64
_PLAIN = 0.6  # the share of a plain picture that is one shade


class Fingerprints(NamedTuple):
    fingerprint: bytes
    """The PDQ hash. A picture too plain or dark for that to be reliable has a grey thumbnail after it."""
    signature: bytes
    pdq_variants: bytes


def fingerprints(frame: Image.Image) -> Fingerprints:
    small = on_background(frame.resize((_SIDE, _SIDE), Image.Resampling.BOX), _BACKGROUND)
    colours, grey = np.asarray(small), np.asarray(small.convert("L"))
    regions = find_regions(grey)
    bits, quality = pdqhash.compute(colours)
    fingerprint = np.packbits(bits.astype(np.uint8)).tobytes()
    if quality < _PDQ_MIN_QUALITY:
        fingerprint += _resized(grey, _THUMBNAIL_SIDE).tobytes()
    hashed = dict.fromkeys([Region(0, _SIDE, 0, _SIDE), *regions])
    variants = b"".join(_pdq_in_eight_orientations(region.of(colours)) for region in hashed)
    return Fingerprints(fingerprint, _signature(grey, regions, frame.width / frame.height), variants)


def _signature(grey: Grey, regions: list[Region], aspect_ratio: float) -> bytes:
    sketches = tuple(
        Sketch.of(_resized(region.of(grey), _SKETCHED_SIDE), aspect_ratio * region.width / region.height)
        for region in regions
    )
    return Signature(sketches, plain=commonest_shade(regions[-1].of(grey))[1] >= _PLAIN).to_bytes()


def _pdq_in_eight_orientations(colours: Grey) -> bytes:
    """Returns no hashes for a picture that is too plain, as they would match any other such picture's."""
    hashes, quality = pdqhash.compute_dihedral(np.ascontiguousarray(colours))
    return np.packbits(np.array(hashes, np.uint8)).tobytes() if quality >= _PDQ_MIN_QUALITY else b""


def _resized(grey: Grey, side: int) -> Grey:
    return np.asarray(Image.fromarray(grey).resize((side, side), Image.Resampling.BOX))
