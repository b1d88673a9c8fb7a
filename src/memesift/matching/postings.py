"""An inverted index in NumPy arrays, at eight bytes an entry. A dict of lists would take ten times that."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[np.int64]

_ROW_BITS = 32
_MOST_RECENT = 1 << 15  # entries


class _Sorted:
    def __init__(self, entries: Integers, key_count: int | None) -> None:
        self.entries = entries
        self._key_count = key_count

    def ranges(self, keys: Integers) -> tuple[Integers, Integers]:
        """Returns where the entries of each key start and end."""
        if self._key_count:
            return self._starts.take(keys), self._starts.take(keys + 1)
        return self.entries.searchsorted(keys << _ROW_BITS), self.entries.searchsorted(keys + 1 << _ROW_BITS)

    @cached_property
    def _starts(self) -> Integers:
        return np.bincount((self.entries >> _ROW_BITS) + 1, minlength=(self._key_count or 0) + 1).cumsum(dtype=np.int32)


class Postings:
    """Maps keys to rows, both below 2**31. It is not thread-safe.

    New entries go into a small sorted array, which is merged into the large one when it is full.
    """

    def __init__(self, key_count: int | None = None) -> None:
        """With a `key_count` that every key is below, a table of where each key's entries start replaces a search."""
        self._key_count = key_count
        self._settled = self._recent = _Sorted(np.empty(0, np.int64), key_count)

    def add(self, keys: Integers, rows: Integers) -> None:
        self._recent = self._merged(self._recent, np.sort(keys << _ROW_BITS | rows))
        if len(self._recent.entries) > _MOST_RECENT:
            self._settled = self._merged(self._settled, self._recent.entries)
            self._recent = _Sorted(np.empty(0, np.int64), self._key_count)

    def find(self, keys: Integers, most: int) -> tuple[Integers, Integers]:
        """Returns the entries under the keys, as the key's position and the row. Sorted keys are found fastest.

        A very common key gives only its newest entries: `most` from each of the two arrays.
        """
        positions, rows = [np.empty(0, np.int64)], [np.empty(0, np.int64)]
        for array in (each for each in (self._settled, self._recent) if len(each.entries)):
            starts, ends = array.ranges(keys)
            found = np.flatnonzero(starts < ends)
            starts, ends = np.maximum(starts[found], ends[found] - most), ends[found]
            positions.append(found.repeat(ends - starts))
            rows.append(array.entries[joined_ranges(starts, ends)] & (1 << _ROW_BITS) - 1)
        return np.concatenate(positions), np.concatenate(rows)

    def _merged(self, array: _Sorted, entries: Integers) -> _Sorted:
        # A stable sort merges two sorted runs in linear time.
        return _Sorted(np.sort(np.concatenate([array.entries, entries]), kind="stable"), self._key_count)


def joined_ranges(starts: Integers, ends: Integers) -> Integers:
    """Returns the numbers from each start up to its end, one range after another."""
    lengths = ends - starts
    return np.asarray(np.repeat(ends - lengths.cumsum(), lengths) + np.arange(lengths.sum()))
