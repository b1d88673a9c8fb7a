"""A signature is a picture's description for loose matching, in 99 or 196 bytes.

It holds a sketch of the picture without its borders and, if that is a screenshot or has a caption bar, a second sketch
of the picture inside. A sketch is the 16 x 16 lowest frequencies of the grey picture's cosine transform, at three bits
each. PDQ keeps one bit of each, which is too little to line a crop up with its original. No colour, lettering or fine
detail can be recovered from a sketch.
"""

from dataclasses import dataclass
from functools import cache, lru_cache
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

FREQUENCIES = 16
BLANK = 0.98
"""The flatness from which a picture's sketch is only noise."""

_FORMAT = 1
_HEADER_BYTES = 2
_SKETCH_BYTES = 1 + 3 * FREQUENCIES**2 // 8
_LEVELS = np.array([-2.8, -1.45, -0.72, -0.22, 0.22, 0.72, 1.45, 2.8], np.float32)  # in standard deviations
_BITS = np.array([4, 2, 1], np.uint8)
_MOST_ASPECT = 3
_TILTS = np.radians([-20, -15, -10, -5, 5, 10, 15, 20])

# A picture's energy falls with frequency. These weights even it out, so that one set of levels suits every frequency.
_WEIGHTS = np.hypot(*np.indices((FREQUENCIES, FREQUENCIES))).astype(np.float32)
_WEIGHTS[0] /= 2  # stripes across the whole picture, such as caption bars, are stronger still
_WEIGHTS[:, 0] /= 2
_WEIGHTS[0, 0] = np.inf  # the mean brightness is not kept

Floats = NDArray[np.float32]


class Sketch(NamedTuple):
    coefficients: Floats
    """The cosine transform, as (frequency down, frequency across), on an arbitrary scale."""
    aspect: int
    """Twice the binary logarithm of the width over the height, rounded."""

    @classmethod
    def of(cls, grey: NDArray[np.uint8], aspect_ratio: float) -> Self:
        down, across = (cosines(centres(side)) for side in grey.shape)
        aspect = np.clip(round(2 * np.log2(aspect_ratio)), -_MOST_ASPECT, _MOST_ASPECT)
        return cls(down.T @ grey.astype(np.float32) @ across, int(aspect))

    def to_bytes(self) -> bytes:
        weighted = (self.coefficients * np.nan_to_num(_WEIGHTS, posinf=0)).ravel()
        levels = np.digitize(weighted, (_LEVELS[1:] + _LEVELS[:-1]) / 2 * weighted.std())
        return bytes([self.aspect + _MOST_ASPECT]) + np.packbits(levels[:, None] & _BITS > 0).tobytes()

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        levels = np.unpackbits(np.frombuffer(data, np.uint8, offset=1)).reshape(FREQUENCIES, FREQUENCIES, -1) @ _BITS
        return cls(_LEVELS[levels] / _WEIGHTS, data[0] - _MOST_ASPECT)


@dataclass(frozen=True, eq=False)
class Signature:
    sketches: tuple[Sketch, ...]
    """The sketch of the picture without its borders, and then that of the picture inside its frame, if it has one."""
    flatness: float
    """The share of the picture that has its commonest shade. It is high for a page of text."""

    def to_bytes(self) -> bytes:
        return bytes([_FORMAT, round(255 * self.flatness)]) + b"".join(sketch.to_bytes() for sketch in self.sketches)

    @classmethod
    @lru_cache(maxsize=256)  # a batch's signatures are each read many times
    def from_bytes(cls, data: bytes | None) -> Self | None:
        """Returns None if there is no signature, or if it is in a format that this release does not know."""
        if not data or data[0] != _FORMAT or len(data) - _HEADER_BYTES not in (_SKETCH_BYTES, 2 * _SKETCH_BYTES):
            return None
        starts = range(_HEADER_BYTES, len(data), _SKETCH_BYTES)
        return cls(tuple(Sketch.from_bytes(data[start : start + _SKETCH_BYTES]) for start in starts), data[1] / 255)


@cache
def centres(count: int) -> Floats:
    """Returns the centres of that many equal parts of the range from 0 to 1."""
    return ((np.arange(count) + 0.5) / count).astype(np.float32)


def cosines(places: NDArray[np.floating]) -> Floats:
    """Returns the transform's basis functions at places from 0 to 1, as (..., place, frequency)."""
    basis = np.sqrt(2) * np.cos(np.pi * places[..., None] * np.arange(FREQUENCIES))
    basis[..., 0] = 1
    return np.asarray(basis, np.float32)


def window(start: NDArray[np.floating], end: NDArray[np.floating]) -> Floats:
    """Returns the matrices that crop a sketch along one axis, as (window, new frequency, old frequency)."""
    places = centres(4 * FREQUENCIES)
    return cosines(places).T @ cosines(start[:, None] + (end - start)[:, None] * places) / np.float32(len(places))


def orientations(coefficients: Floats) -> Floats:
    """Returns a sketch in its eight orientations. The first four are turned by quarters, and the rest are mirrored."""
    return np.asarray(np.array([coefficients, coefficients.T] * 4) * _orientation_signs())


@cache
def _orientation_signs() -> Floats:
    """Flipping an axis changes the sign of its odd frequencies. A quarter turn is a transposition and a flip."""
    flip = np.resize(np.array([1, -1], np.float32), FREQUENCIES)
    down, across = np.meshgrid(flip, flip, indexing="ij")
    turned = np.stack([np.ones_like(down), across, down * across, down])
    return np.concatenate([turned, turned * across])


def tilts(sketch: Sketch) -> Floats:
    """Returns the coefficients of a sketch that is rotated by each of eight small angles."""
    return np.asarray(_tilts(sketch.aspect) @ sketch.coefficients.ravel()).reshape(-1, FREQUENCIES, FREQUENCIES)


@cache
def _tilts(aspect: int) -> Floats:
    """Returns the matrices that rotate a flattened sketch by each small angle, as (angle, new, old)."""
    places, ratio = centres(2 * FREQUENCIES), 2 ** (aspect / 2)
    y, x = (each.ravel() - 0.5 for each in np.meshgrid(places, places, indexing="ij"))
    sine, cosine = np.sin(_TILTS)[:, None], np.cos(_TILTS)[:, None]

    def basis(down: NDArray[np.floating], across: NDArray[np.floating]) -> Floats:
        products = cosines(down + 0.5)[..., :, None] * cosines(across + 0.5)[..., None, :]
        return products.reshape(*down.shape, -1)

    return basis(y, x).T @ basis(y * cosine + x * sine * ratio, x * cosine - y * sine / ratio) / np.float32(len(x))
