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
        wanted = np.frombuffer(queries, np.uint16).reshape(-1, _PIECES)
        pieces, flips = _probes(self._distance)
        buckets = pieces * _VALUES + (wanted[:, pieces] ^ flips)  # (query, probe)
        starts, ends = (self._starts.take(buckets + offset).astype(np.int64) for offset in (0, 1))
        return min(filter(None, map(self._nearest, wanted.view(np.uint64), starts, ends)), default=None)

    def _nearest(self, query: NDArray[np.uint64], starts: Integers, ends: Integers) -> ListHit | None:
        positions = self._positions.take(joined_ranges(starts, ends))
        differing = self._hashes.take(positions, axis=0) ^ query[None].repeat(len(positions), axis=0)
        # This adds a row's four counts in one step. Their sum fits a byte, as one piece is known to be close.
        distances = np.bitwise_count(differing).view(np.uint32).ravel() * np.uint32(0x01010101) >> 24
        if (least := distances.min(initial=255)) > self._distance:
            return None
        return ListHit(int(least), int(positions[distances == least].min()))


@cache
def _probes(distance: int) -> tuple[Integers, Integers]:
    """Returns the pieces to look up and the bits to flip in each, so that no hash within the distance is missed."""
    radius, spare = divmod(distance, _PIECES)
    radii = np.where(np.arange(_PIECES) <= spare, radius, radius - 1)
    pieces, flips = np.nonzero(np.bitwise_count(np.arange(_VALUES)) <= radii[:, None])
    return pieces, flips
