"""Lines two sketches up, over crops, mirrors and rotations, and measures how alike they then are.

Cropping is linear and acts on each axis apart. So the correlations under every pairing of a horizontal crop with a
vertical one are a few matrix products. A coarse search over all poses is followed by a fine one around the best.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from memesift.matching.signatures import FREQUENCIES, Floats, Sketch, centres, cosines, orientations, window

_STEP, _STEPS = 1 / 48, 12  # each edge of either picture may move inward by up to a quarter
_COARSE_STRIDE = 4  # steps
_COARSE, _FINE = (9, 6), (FREQUENCIES, 13)  # how many frequencies are read, and how many are compared
_POSES_REFINED = 2
_TILTS = np.radians([-20, -15, -10, -5, 5, 10, 15, 20])
_MIRRORED = range(4, 8)  # among the poses, which are the eight orientations and then the tilts
_COST_OF_CROPPING = 0.15  # for losing all of the area. Two small parts are more often alike by chance

_EDGES = np.indices((2 * _STEPS + 1,) * 2).reshape(2, -1).T - _STEPS  # (crop, start or end), in steps
_COARSE_CROPS = np.flatnonzero((_EDGES % _COARSE_STRIDE == 0).all(axis=1))


class Alignment(NamedTuple):
    similarity: float
    """The correlation of the parts that overlap, less a cost for the parts that do not. It is at most 1."""
    kept: float
    """The share of the first sketch's area that the second one shows."""
    mirrored: bool


class _Crops(NamedTuple):
    """Ways to line up one axis of two sketches, each as the matrices that its correlation needs."""

    cross: Floats  # (crop, first's frequency, second's frequency)
    first: Floats  # (crop, frequency, frequency)
    second: Floats
    first_kept: Floats  # (crop,)
    overlap: Floats

    def only(self, crops: NDArray[np.intp]) -> "_Crops":
        return _Crops(*(each[crops] for each in self))


def align(first: Sketch, second: Sketch) -> Alignment:
    """Returns the best alignment that the search finds."""
    tilted = (_tilts(first.aspect) @ second.coefficients.ravel()).reshape(-1, FREQUENCIES, FREQUENCIES)
    poses = np.concatenate([orientations(second.coefficients), tilted])
    crops, read = _coarse_crops(), _COARSE[0]
    coarse = _similarities(first.coefficients[:read, :read], poses[:, :read, :read], crops, crops)
    likeliest = np.argsort(-coarse.max(axis=(1, 2)))[:_POSES_REFINED]
    return max(_refine(first.coefficients, poses[pose], coarse[pose], pose in _MIRRORED) for pose in {0, *likeliest})


def _refine(first: Floats, second: Floats, coarse: Floats, mirrored: bool) -> Alignment:
    best = _COARSE_CROPS[[*np.unravel_index(coarse.argmax(), coarse.shape)]]
    down, across = (_crops_around(int(crop)) for crop in best)
    fine = _similarities(first, second[None], down, across)[0]
    row, column = np.unravel_index(fine.argmax(), fine.shape)
    return Alignment(float(fine[row, column]), float(down.first_kept[row] * across.first_kept[column]), mirrored)


def _similarities(first: Floats, seconds: Floats, down: _Crops, across: _Crops) -> Floats:
    """Returns the similarities as (pose, vertical crop, horizontal crop). A negative is as similar as its picture."""
    shared = _products(first[None], seconds, down.cross, across.cross)
    energy = _products(first[None], first[None], down.first, across.first)
    energy = energy * _products(seconds, seconds, down.second, across.second)
    cost = _COST_OF_CROPPING * (1 - np.outer(down.overlap, across.overlap))
    return np.asarray(np.abs(shared) / np.sqrt(np.maximum(energy, 1e-12)) - cost)


def _products(firsts: Floats, seconds: Floats, down: Floats, across: Floats) -> Floats:
    """Returns the inner products of the cropped sketches, as (pose, vertical crop, horizontal crop)."""
    side = firsts.shape[-1]
    left = (down.transpose(0, 2, 1).reshape(-1, side) @ firsts).reshape(len(firsts), len(down), -1)
    right = (across.reshape(-1, side) @ seconds.transpose(0, 2, 1)).reshape(len(seconds), len(across), side, side)
    return left @ right.transpose(0, 3, 2, 1).reshape(len(seconds), -1, len(across))


def _crops_around(crop: int) -> _Crops:
    return _crops(*_FINE).only(np.flatnonzero(np.abs(_EDGES - _EDGES[crop]).max(axis=1) < _COARSE_STRIDE))


@cache
def _coarse_crops() -> _Crops:
    return _crops(*_COARSE).only(_COARSE_CROPS)


@cache
def _crops(read: int, compared: int) -> _Crops:
    """An edge with a positive number of steps crops the first sketch, and one with a negative number the second."""
    # Frequency 0 is left out, as PDQ does, so that bars of text across two pictures do not make them alike.
    weights = np.sqrt(np.arange(compared + 1, dtype=np.float32))[:, None]
    cuts = [_STEP * np.maximum(sign * _EDGES, 0) for sign in (1, -1)]
    first, second = (weights * window(cut[:, 0], 1 - cut[:, 1])[:, : compared + 1, :read] for cut in cuts)
    first_kept, second_kept = (1 - cut.sum(axis=1, dtype=np.float32) for cut in cuts)
    return _Crops(first.mT @ second, first.mT @ first, second.mT @ second, first_kept, first_kept * second_kept)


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
