"""Computes PDQ hashes at a picture's full size, as ThreatExchange does, to look them up in shared hash lists.

`Picture.pdq` is not enough for that. It is the hash of a resized picture, and is often 20 bits from the standard one.

PDQ blurs, samples and transforms each axis by itself, so here those steps are one matrix for each axis. The bits are
those of the `pdqhash` library, in a fraction of its time. A turned or mirrored picture gives exactly the hash of the
upright one, which the library's own dihedral hashes only approximate.
"""

from collections.abc import Iterable
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from memesift.inputs.pictures.trimming import Region

_SAMPLES, _FREQUENCIES = 64, 16
_PIXELS_AT_ONCE = 1 << 18


def standard_hashes(image: Image.Image, regions: Iterable[Region]) -> bytes:
    """Returns the hashes of each region in its eight orientations, end to end and with the upright one first."""
    return b"".join(_hashes(image, region) for region in regions)


def _hashes(image: Image.Image, region: Region) -> bytes:
    down, across = _transforms(region.height), _transforms(region.width)
    step = max(_PIXELS_AT_ONCE // region.width, 1)
    strips = (
        image.crop((region.left, top, region.right, min(top + step, region.bottom))).convert("F")
        for top in range(region.top, region.bottom, step)
    )
    coefficients = down @ np.concatenate([np.asarray(strip) @ across.T for strip in strips])
    flips = coefficients.reshape(2, _FREQUENCIES, 2, _FREQUENCIES).transpose(0, 2, 1, 3)
    turns = np.concatenate([flips, flips.mT]).reshape(8, -1)
    medians = np.sort(turns)[:, turns.shape[1] // 2 - 1, None]
    return np.packbits((turns > medians)[:, ::-1]).tobytes()


@lru_cache(64)
def _transforms(length: int) -> NDArray[np.float32]:
    """Returns the weights of each pixel in each frequency, and below them the same for the flipped axis."""
    samples, width = np.arange(_SAMPLES) + 0.5, -(-length // (2 * _SAMPLES))
    cosines = np.cos(np.pi / _SAMPLES * np.outer(samples, np.arange(1, _FREQUENCIES + 1)))
    weights = np.zeros((length, _FREQUENCIES))
    np.add.at(weights, (samples * length / _SAMPLES).astype(int), cosines)
    # Each of two box blurs averages from `before` pixels back to `after` pixels on, and over fewer at the ends.
    pixels, before, after = np.arange(length), (width - 1) // 2, width // 2
    counts = np.minimum(pixels + after, length - 1) - np.maximum(pixels - before, 0) + 1
    for _ in range(2):
        sums = np.concatenate([np.zeros((1, _FREQUENCIES)), (weights / counts[:, None]).cumsum(axis=0)])
        weights = sums[np.minimum(pixels + before + 1, length)] - sums[np.maximum(pixels - after, 0)]
    return np.concatenate([weights.T, weights.T[:, ::-1]], dtype=np.float32)
