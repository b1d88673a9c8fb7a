"""Finds a picture's PDQ hashes in a hash list, exactly, by multi-index hashing (Norouzi et al., 2012).

A hash is cut into 16 pieces. Two hashes within 31 bits have a piece that differs by at most one bit, so a search reads
only the hashes that have such a piece. An index takes 96 bytes a hash and 4 MB besides.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from memesift.matching.postings import Integers, joined_ranges
from memesift.schema.meme import PDQ_BYTES

DEFAULT_DISTANCE = 31
"""The distance in bits that PDQ's authors recommend, and that ThreatExchange's tools use."""
LARGEST_DISTANCE = 63
"""Beyond this, unrelated pictures begin to match, and a search reads much of the list."""

_PIECES, _VALUES = 16, 1 << 16


class ListHit(NamedTuple):
    distance: int
    position: int
    """The position of the hash in the list, from 0."""


class ListIndex:
    """The index of one list. It never changes, so threads may share it, and a changed list needs a new one."""

    def __init__(self, hashes: bytes, distance: int = DEFAULT_DISTANCE) -> None:
        """`hashes` are joined end to end. Those that differ from a query by `distance` bits or fewer will match."""
        if not 0 <= distance <= LARGEST_DISTANCE:
            raise ValueError(f"A list's distance must be from 0 to {LARGEST_DISTANCE} bits.")
        self._distance = distance
        self._hashes = np.frombuffer(hashes, np.uint64).reshape(-1, PDQ_BYTES // 8)
        self._positions = np.empty((_PIECES, len(self._hashes)), np.int32)  # for each piece, in order of its value
        self._starts = np.zeros(_PIECES * _VALUES + 1, np.int32)
        for piece, column in enumerate(self._hashes.view(np.uint16).T):
            values = np.ascontiguousarray(column)
            self._positions[piece] = np.argsort(values, kind="stable")
            self._starts[1:].reshape(_PIECES, _VALUES)[piece] = np.bincount(values, minlength=_VALUES)
        np.cumsum(self._starts, out=self._starts)

    def __len__(self) -> int:
        return len(self._hashes)

    def nearest(self, queries: bytes) -> ListHit | None:
        """Returns the closest match of any of the hashes in `queries`, which is usually `Picture.pdq_variants`."""
        hits = map(self._nearest, np.frombuffer(queries, np.uint64).reshape(-1, PDQ_BYTES // 8))
        return min(filter(None, hits), default=None)

    def _nearest(self, query: NDArray[np.uint64]) -> ListHit | None:
        pieces, flips = _probes(self._distance)
        buckets = pieces * _VALUES + (query.view(np.uint16)[pieces] ^ flips)
        starts, ends = (self._starts[buckets + offset].astype(np.int64) for offset in (0, 1))
        positions = self._positions.take(joined_ranges(starts, ends))
        distances = _hamming(self._hashes.take(positions, axis=0), query)
        if not (distances <= self._distance).any():
            return None
        return ListHit(int(least := distances.min()), int(positions[distances == least].min()))


def _hamming(hashes: NDArray[np.uint64], query: NDArray[np.uint64]) -> NDArray[np.uint16]:
    """Counts the bits that differ in each row."""
    # Adding the few columns one by one is several times faster than summing along them.
    columns = (np.bitwise_count(hashes[:, at] ^ query[at]) for at in range(hashes.shape[1]))
    return sum(columns, np.zeros(len(hashes), np.uint16))


@cache
def _probes(distance: int) -> tuple[Integers, Integers]:
    """Returns the pieces to look up and the bits to flip in each, so that no hash within the distance is missed."""
    radius, spare = divmod(distance, _PIECES)
    radii = np.where(np.arange(_PIECES) <= spare, radius, radius - 1)
    pieces, flips = np.nonzero(np.bitwise_count(np.arange(_VALUES)) <= radii[:, None])
    return pieces, flips
