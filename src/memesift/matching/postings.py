"""An inverted index in NumPy arrays, at eight bytes an entry. A dict of lists would take ten times that."""

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[np.int64]

_ROW_BITS = 32
_MOST_RECENT = 1 << 15  # entries


class Postings:
    """Maps keys to rows, both below 2**31. It is not thread-safe.

    New entries go into a small sorted array, which is merged into the large one when it is full.
    """

    def __init__(self) -> None:
        self._settled = self._recent = np.empty(0, np.int64)

    def add(self, keys: Integers, rows: Integers) -> None:
        self._recent = _merged(self._recent, np.sort(keys << _ROW_BITS | rows))
        if len(self._recent) > _MOST_RECENT:
            self._settled, self._recent = _merged(self._settled, self._recent), np.empty(0, np.int64)

    def find(self, keys: Integers, most: int) -> tuple[Integers, Integers]:
        """Returns the entries under the keys, as the key's position and the row.

        A very common key gives only its newest entries: `most` from each of the two arrays.
        """
        order = np.argsort(keys)  # sorted keys are searched several times faster
        lowest, positions, rows = keys[order] << _ROW_BITS, [], []
        for entries in (self._settled, self._recent):
            starts, ends = np.searchsorted(entries, lowest), np.searchsorted(entries, lowest + (1 << _ROW_BITS))
            starts = np.maximum(starts, ends - most)
            positions.append(np.repeat(order, ends - starts))
            rows.append(entries[joined_ranges(starts, ends)] & (1 << _ROW_BITS) - 1)
        return np.concatenate(positions), np.concatenate(rows)


def joined_ranges(starts: Integers, ends: Integers) -> Integers:
    """Returns the numbers from each start up to its end, one range after another."""
    lengths = ends - starts
    return np.asarray(np.repeat(ends - lengths.cumsum(), lengths) + np.arange(lengths.sum()))


def _merged(one: Integers, other: Integers) -> Integers:
    return np.insert(one, np.searchsorted(one, other), other)
