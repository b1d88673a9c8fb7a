"""Finds the sketches that look like a query's, even if one of the two is cropped, turned or mirrored.

A sketch is indexed as a unit vector of the lowest frequencies of its middle. A query does not know where that middle
lies in its own picture, so it has a vector for each of many windows. A small index compares them with all of its own.
A large one first makes a shortlist by the vectors' signs, with locality-sensitive hashing, which misses a few.
"""

from array import array
from collections.abc import Collection, Sequence
from functools import cache, cached_property, lru_cache
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from memesift.matching.postings import Integers, Postings
from memesift.matching.signatures import Floats, Signature, orientations, tilts, window

_MARGIN = 0.16  # on each side of the middle
_MARGINS_TRIED = (0.0, 0.08, _MARGIN, 0.23)
_MARGINS_WHEN_TILTED = (0.1, 0.18)
_SIDE = 8  # frequencies on each axis, from 1
_MIRROR = 4  # among the orientations
_SCALE = 127  # vectors are stored as bytes

_SHORTLIST = 512
_ALIKE, _ALIKE_AMONG_MANY = 0.65, 0.72  # cosines. Among many, some are alike by chance
_KEYS, _KEY_BITS, _STEADY_BITS = 8, 14, 36  # each key has some of the signs of the lowest frequencies
_MOST_FOR_A_KEY = 12


class Windows:
    """A query's unit vectors, as (window, frequency). Their hashes are made when an index first needs them."""

    def __init__(self, vectors: Floats) -> None:
        self.vectors = vectors

    @cached_property
    def keys(self) -> Integers:
        return _keys(self.vectors)

    @cached_property
    def signs(self) -> NDArray[np.uint64]:
        return _signs(self.vectors)


class SketchQuery(NamedTuple):
    """The windows of a signature. Crops are tried only of the whole picture, upright and mirrored."""

    upright: Windows
    turned: Windows
    every: Windows

    @classmethod
    @lru_cache(maxsize=64)  # a batch's posts are each looked for in several indexes. A query takes 200 kB
    def of(cls, signature: Signature) -> Self:
        poses = np.stack([orientations(sketch.coefficients) for sketch in signature.sketches])
        middle, windows = _windows((_MARGIN,)), _windows(_MARGINS_TRIED)
        tilted = _vectors(tilts(signature.sketches[0]), _windows(_MARGINS_WHEN_TILTED))
        upright = [_vectors(poses[0, 0], windows), _vectors(poses[:, 0], middle), tilted]
        every = np.concatenate([*upright, _vectors(poses[0, _MIRROR], windows), _vectors(poses[:, 1:], middle)])
        count = sum(map(len, upright))
        return cls(Windows(every[:count]), Windows(every[count:]), Windows(every))


class SketchIndex:
    """Holds signatures under row numbers, which must rise. It is not thread-safe."""

    def __init__(self) -> None:
        self._postings = Postings(key_count=_KEYS << _KEY_BITS)
        self._rows = array("i")  # by sketch
        self._signs = array("Q")
        self._vectors = bytearray()

    def __len__(self) -> int:
        return len(self._rows)

    def add(self, signatures: Sequence[tuple[int, Signature]]) -> None:
        if not signatures:
            return
        sketches = np.stack([sketch.coefficients for _, each in signatures for sketch in each.sketches])
        vectors = _vectors(sketches, _windows((_MARGIN,)))
        self._postings.add(_keys(vectors), np.repeat(len(self._rows) + np.arange(len(vectors)), _KEYS))
        self._rows.extend(row for row, each in signatures for _ in each.sketches)
        self._signs.frombytes(_signs(vectors).tobytes())
        self._vectors += np.rint(_SCALE * vectors).astype(np.int8).tobytes()

    def search(self, windows: Windows) -> dict[int, float]:
        """Returns the rows that are like one of a query's windows, each with the cosine between them."""
        if len(self._rows) <= _SHORTLIST:
            return self._cosines(windows, np.arange(len(self._rows)), _ALIKE)
        keys, sketches = self._postings.find(windows.keys, _MOST_FOR_A_KEY)
        distances = np.bitwise_count(np.asarray(self._signs).take(sketches) ^ windows.signs.take(keys // _KEYS))
        shortlist = np.unique(sketches[np.argsort(distances, kind="stable")[:_SHORTLIST]])
        return self._cosines(windows, shortlist, _ALIKE_AMONG_MANY)

    def cosines(self, windows: Windows, rows: Collection[int]) -> dict[int, float]:
        """Returns, for those of the rows that are here, the highest cosine with one of a query's windows."""
        starts, ends = (np.searchsorted(self._rows, np.fromiter(rows, np.int32), side) for side in ("left", "right"))
        return self._cosines(windows, np.unique([starts[starts < ends], ends[starts < ends] - 1]), -1)

    def _cosines(self, windows: Windows, sketches: Integers, least: float) -> dict[int, float]:
        if not len(sketches):
            return {}
        stored = np.frombuffer(self._vectors, np.int8).reshape(-1, _SIDE**2).take(sketches, axis=0)
        cosines = (stored.astype(np.float32) @ windows.vectors.T).max(axis=1) / _SCALE
        rising = np.argsort(cosines)[np.count_nonzero(cosines < least) :]  # a row's highest comes last, and is kept
        return dict(zip(np.asarray(self._rows)[sketches[rising]].tolist(), cosines[rising].tolist(), strict=True))


def _vectors(sketches: Floats, windows: Floats) -> Floats:
    """Returns a unit vector for each sketch under every pairing of a vertical window with a horizontal one."""
    count = len(windows) // _SIDE
    cropped = (windows @ sketches @ windows.T).reshape(-1, count, _SIDE, count, _SIDE)
    vectors = cropped.transpose(0, 1, 3, 2, 4).reshape(-1, _SIDE**2)
    return np.asarray(vectors / np.maximum(np.sqrt(np.einsum("ij,ij->i", vectors, vectors)), 1e-9)[:, None])


def _signs(vectors: Floats) -> NDArray[np.uint64]:
    return np.packbits(vectors > 0).view(np.uint64)


def _keys(vectors: Floats) -> Integers:
    """Returns the keys of each vector in turn."""
    keys = (vectors > 0).astype(np.float32) @ _place_values()
    return np.asarray(keys.astype(np.int64) + (np.arange(_KEYS) << _KEY_BITS)).ravel()


@cache
def _place_values() -> Floats:
    """Returns what each sign adds to each key, as (frequency, key)."""
    steadiest = np.argsort(np.hypot(*np.indices((_SIDE, _SIDE)) + 1), axis=None, kind="stable")[:_STEADY_BITS]
    values, draw = np.zeros((_SIDE**2, _KEYS), np.float32), np.random.default_rng(0)
    for key in range(_KEYS):
        values[draw.choice(steadiest, _KEY_BITS, replace=False), key] = 2 ** np.arange(_KEY_BITS)
    return values


@cache
def _windows(margins: tuple[float, ...]) -> Floats:
    """Returns the matrices of the windows that have one of the margins at each end, stacked row under row."""
    starts, ends = (each.ravel() for each in np.meshgrid(margins, margins))
    weights = np.sqrt(np.arange(1, _SIDE + 1, dtype=np.float32))[:, None]
    return np.concatenate(list(weights * window(starts, 1 - ends)[:, 1 : _SIDE + 1]))
