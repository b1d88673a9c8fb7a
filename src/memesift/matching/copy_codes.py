"""Ranks all stored memes by how much they resemble one, so that its earlier copies can be found among millions.

A `CopyIndex` of every meme would take minutes to build, and hundreds of bytes a meme. So each meme is stored with four
codes of 64 bits: the signs of the middle of each sketch, and a SimHash (Charikar, 2002) of each text. A search compares
all of them by Hamming distance. Codes only order the memes, and `copy_rules` decides.
"""

from functools import cache
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from memesift.matching.copy_rules import signature_of, words_of_copies
from memesift.matching.signatures import Floats, Signature, orientations, window
from memesift.matching.words import skeleton
from memesift.schema.meme import Meme

Codes = NDArray[np.uint64]
Margins = tuple[tuple[float, float], ...]
"""Windows on one axis, each as the shares that are cut off at its start and its end."""

_STORED = np.dtype("<u8")
_SIDE = 8  # frequencies on each axis, from 1
_MIDDLE = ((0.16, 0.16),)
_EVEN = tuple((margin, margin) for margin in (0.0, 0.08, 0.16, 0.24, 0.31))
_UNEVEN = ((0.05, 0.16), (0.16, 0.05), (0.15, 0.24), (0.24, 0.15), (0.14, 0.33), (0.33, 0.14))
_CROPS = _EVEN + _UNEVEN
_MIRROR = 4  # among the orientations
_GRAM = 4  # letters
_MULTIPLIERS = np.array([0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB, 0xD6E8FEB86659FD93], np.uint64)

_NEAR_PICTURE, _NEAR_WORDS = 18, 20  # bits
_UNRELATED = 32  # bits, as between two random codes
_AT_ONCE = 1 << 13  # codes, which then stay in the processor's cache


class Probe(NamedTuple):
    """The codes that a copy may have, as it may be cropped, mirrored or turned."""

    pictures: Codes
    texts: Codes

    @classmethod
    def of(cls, meme: Meme) -> Self:
        """Where there are words to find a copy by, fewer crops of the mirror image are tried."""
        texts = np.array([_simhash(text) for text in words_of_copies(meme)], np.uint64)
        return cls(_picture_codes(signature_of(meme), _EVEN[1:4] if len(texts) else _CROPS), texts)

    @classmethod
    def of_picture(cls, signature: bytes | None) -> Self:
        return cls(_picture_codes(Signature.from_bytes(signature), _CROPS), np.empty(0, np.uint64))

    def rankings(self, stored: Codes) -> list[NDArray[np.intp]]:
        """Returns the rows that are near, the nearest first: by picture and words, and then by the picture alone."""
        by_picture, by_words = _distances(self.pictures, stored[:, :2]), _distances(self.texts, stored[:, 2:])
        alike = np.flatnonzero(by_picture <= _NEAR_PICTURE)
        either = np.union1d(alike, np.flatnonzero(by_words <= _NEAR_WORDS))
        orders = [(either, by_picture + by_words)] * bool(len(self.texts)) + [(alike, by_picture)]
        return [rows[np.argsort(distances[rows], kind="stable")] for rows, distances in orders]


def codes_of(meme: Meme) -> bytes:
    """Returns the two codes of the meme's picture and the two of its words. One that it lacks is zero."""
    codes = np.zeros((2, 2), _STORED)
    if signature := signature_of(meme):
        sketches = np.stack([sketch.coefficients for sketch in signature.sketches[:2]])
        codes[0, : len(sketches)] = _signs(sketches, _MIDDLE)
    for position, text in enumerate(words_of_copies(meme)[:2]):
        codes[1, position] = _simhash(text)
    return codes.tobytes()


def parse_codes(joined: bytes | bytearray) -> Codes:
    """Takes results of `codes_of`, end to end, and returns a row for each."""
    return np.frombuffer(joined, _STORED).reshape(-1, 4)


def near_pairs(ours: Codes, theirs: Codes) -> list[tuple[int, int]]:
    """Returns the pairs of a row of each that are near, the nearest first.

    It is far quicker than a `Probe` for each row, and misses some cropped copies.
    """
    by_picture, by_words = (_least_distances(ours[:, half], theirs[:, half]) for half in (slice(2), slice(2, 4)))
    rows, others = np.nonzero((by_picture <= _NEAR_PICTURE) | (by_words <= _NEAR_WORDS))
    order = np.argsort((by_picture + by_words)[rows, others], kind="stable")
    return list(zip(rows[order].tolist(), others[order].tolist(), strict=True))


def _least_distances(ours: Codes, theirs: Codes) -> NDArray[np.uint8]:
    """Returns the least distance between a code of one row and a code of the other, as (our row, their row)."""
    one, other = ours.T[:, None, :, None], theirs.T[None, :, None, :]
    distances = np.where((one > 0) & (other > 0), np.bitwise_count(one ^ other), _UNRELATED)
    return np.asarray(distances.min(axis=(0, 1), initial=_UNRELATED), np.uint8)


def _distances(wanted: Codes, stored: Codes) -> NDArray[np.uint8]:
    """Returns, for each row of `stored`, the least distance between one of its codes and one of `wanted`."""
    least = np.full(len(stored), _UNRELATED, np.uint8)
    for start in range(0, len(stored) if len(wanted) else 0, _AT_ONCE):
        for column in stored[start : start + _AT_ONCE].T:
            rows = start + np.flatnonzero(column)
            codes, best = column[rows - start], least[rows]
            for code in wanted:
                np.minimum(best, np.bitwise_count(codes ^ code), out=best)
            least[rows] = best
    return least


def _picture_codes(signature: Signature | None, mirrored_crops: Margins) -> Codes:
    if signature is None:
        return np.empty(0, np.uint64)
    poses = np.stack([orientations(sketch.coefficients) for sketch in signature.sketches])
    codes = _signs(poses[0, 0], _CROPS), _signs(poses[0, _MIRROR], mirrored_crops), _signs(poses, _MIDDLE)
    return np.unique(np.concatenate(codes))


def _signs(sketches: Floats, margins: Margins) -> Codes:
    """Returns a code for each sketch under every pairing of a vertical window with a horizontal one."""
    windows = _windows(margins)
    cropped = (windows @ sketches @ windows.T).reshape(-1, len(margins), _SIDE, len(margins), _SIDE)
    return np.packbits(cropped.transpose(0, 1, 3, 2, 4) > 0).view(_STORED)


@cache
def _windows(margins: Margins) -> Floats:
    starts, ends = np.array(margins).T
    return np.concatenate(list(window(starts, 1 - ends)[:, 1 : _SIDE + 1]))


def _simhash(text: str) -> np.uint64:
    letters = np.frombuffer((skeleton(text) or text).ljust(_GRAM).encode("utf-32-le", "replace"), "<u4")
    hashes = np.correlate(letters.astype(np.uint64), _MULTIPLIERS)
    for multiplier in _MULTIPLIERS[1:3]:  # as in SplitMix64, so that every bit depends on every letter
        hashes = (hashes ^ hashes >> 31) * multiplier
    bits = np.unpackbits(np.asarray(hashes ^ hashes >> 31, _STORED).view(np.uint8)).reshape(-1, 64)
    return np.uint64(np.packbits(2 * bits.sum(axis=0) > len(bits)).view(_STORED)[0])
