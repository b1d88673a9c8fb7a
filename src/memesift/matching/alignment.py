"""Lines two sketches up, over crops, mirrors and rotations, and measures how alike they then are.

Cropping is linear and acts on each axis apart. So the correlations under every pairing of a horizontal crop with a
vertical one are a few matrix products. A coarse search over all poses is followed by a fine one around the best.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from memesift.matching.signatures import FREQUENCIES, Floats, Sketch, orientations, tilts, window

_STEP, _STEPS = 1 / 48, 12  # each edge of either picture may move inward by up to a quarter
_COARSE_STRIDE = 4  # steps
_COARSE, _FINE = (9, 6), (FREQUENCIES, 13)  # how many frequencies are read, and how many are compared
_ROUGHLY_ALIKE, _SURELY_UPRIGHT = 0.7, 0.88  # in the coarse search
_POSES_REFINED = 2
_CLEARLY_BETTER = 0.05  # than upright. A symmetrical picture fits its mirror image about as well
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
    poses = second.coefficients[None]
    if (coarse := _coarse_search(first.coefficients, poses)).max() < _SURELY_UPRIGHT:
        poses = np.concatenate([orientations(second.coefficients), tilts(second)])
        coarse = _coarse_search(first.coefficients, poses)
    likeliest = np.argsort(-coarse.max(axis=(1, 2)))[:_POSES_REFINED]
    found = {pose: _refine(first.coefficients, poses[pose], coarse[pose]) for pose in {0, *likeliest}}
    pose = max(found, key=found.__getitem__)
    return Alignment(*found[pose], mirrored=pose in _MIRRORED and found[pose][0] > found[0][0] + _CLEARLY_BETTER)


def may_be_mirrored(first: Sketch, second: Sketch) -> bool:
    """Returns False, in a fraction of `align`'s time, for most sketches that are not each other's mirror image."""
    return bool(
        _coarse_search(first.coefficients, orientations(second.coefficients)[_MIRRORED]).max() >= _ROUGHLY_ALIKE
    )


def detail(sketch: Sketch) -> float:
    """Returns about how many frequencies carry a comparison with the sketch. With few, a likeness is often chance."""
    frequencies = np.arange(FREQUENCIES)
    energies = np.outer(frequencies, frequencies) * sketch.coefficients**2
    return float(energies.sum() ** 2 / np.square(energies).sum())


def _coarse_search(first: Floats, poses: Floats) -> Floats:
    crops, read = _coarse_crops(), _COARSE[0]
    return _similarities(first[:read, :read], poses[:, :read, :read], crops, crops)


def _refine(first: Floats, second: Floats, coarse: Floats) -> tuple[float, float]:
    """Returns the best similarity near the coarse search's best crop, and the share of `first` that it keeps."""
    best = _COARSE_CROPS[[*np.unravel_index(coarse.argmax(), coarse.shape)]]
    down, across = (_crops_around(int(crop)) for crop in best)
    fine = _similarities(first, second[None], down, across)[0]
    row, column = np.unravel_index(fine.argmax(), fine.shape)
    return float(fine[row, column]), float(down.first_kept[row] * across.first_kept[column])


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
