"""Finds copies of a picture, and keeps them on one side of a split."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import scipy  # its parts load when they are first used, and the gateway would start later for them
from numpy.typing import NDArray

from memesift.schema.meme import Meme

_PDQ_DISTANCE = 32  # of 256 bits; PDQ's authors take anything under this for a match
_PIECES = 16  # of 16 bits each
_ONE_BIT_OR_NONE = np.array([0, *(1 << np.arange(16))])
_AT_ONCE = 512


def look_alike(pdq: bytes | None, other: bytes | None) -> bool:
    return bool(pdq and other and (int.from_bytes(pdq) ^ int.from_bytes(other)).bit_count() < _PDQ_DISTANCE)


def near_any(hashes: Sequence[bytes], wanted: Iterable[bytes]) -> list[bytes]:
    """Returns those of many PDQ hashes that match one of a few."""
    words, near = np.frombuffer(b"".join(hashes), np.uint64).reshape(-1, 4), np.zeros(len(hashes), bool)
    for pdq in wanted:
        near |= np.bitwise_count(words ^ np.frombuffer(pdq, np.uint64)).sum(axis=1) < _PDQ_DISTANCE
    return [hashes[row] for row in np.flatnonzero(near).tolist()]


def near_positions(hashes: bytes | bytearray, pdq: bytes) -> list[int]:
    """Returns the positions of the PDQ hashes, laid end to end, that match another."""
    words = np.frombuffer(hashes, np.uint64).reshape(-1, 4)
    distances = np.bitwise_count(words ^ np.frombuffer(pdq, np.uint64)).sum(axis=1)
    positions: list[int] = np.flatnonzero(distances < _PDQ_DISTANCE).tolist()
    return positions


class Pictures:
    """Some pictures, each by its digest and PDQ hash, with all their copies."""

    def __init__(self, pictures: Iterable[tuple[str, bytes | None]]) -> None:
        self._pdqs = dict(pictures)
        self._words = np.frombuffer(b"".join(filter(None, self._pdqs.values())), np.uint64).reshape(-1, 4)

    def hold(self, digest: str, pdq: bytes | None) -> bool:
        if digest in self._pdqs or not (pdq and len(self._words)):
            return digest in self._pdqs
        return bool(np.bitwise_count(self._words ^ np.frombuffer(pdq, np.uint64)).sum(axis=1).min() < _PDQ_DISTANCE)

    def show(self, meme: Meme) -> bool:
        """Whether the meme is on one of them, whatever its text."""
        return meme.picture is not None and self.hold(meme.picture.digest, meme.picture.pdq)

    def without(self, memes: Iterable[Meme]) -> list[Meme]:
        return [meme for meme in memes if not self.show(meme)]


def group_copies(memes: Sequence[Meme]) -> NDArray[np.int64]:
    """A number for each meme, shared by those with the same picture (even resized) or, lacking one, the same text."""
    groups = scipy.cluster.hierarchy.DisjointSet(range(len(memes)))
    first_with: dict[str | bytes, int] = {}
    for index, meme in enumerate(memes):
        name = (meme.picture.pdq or meme.picture.digest) if meme.picture else meme.key
        groups.merge(index, first_with.setdefault(name, index))
    hashes = [name for name in first_with if isinstance(name, bytes)]
    for one, other in _near_pairs(hashes):
        groups.merge(first_with[hashes[one]], first_with[hashes[other]])
    return np.array([groups[index] for index in range(len(memes))], dtype=np.int64)


def _near_pairs(hashes: Sequence[bytes]) -> Iterator[tuple[int, int]]:
    """Two hashes that match differ by at most one bit in one of their pieces, so only such pairs are compared."""
    words = np.frombuffer(b"".join(hashes), np.uint64).reshape(-1, 4)
    pieces = words.view(np.uint16) + (np.arange(_PIECES) << 16)
    index = _marked(pieces).T.tocsr()
    for start in range(0, len(words), _AT_ONCE):
        ones, others = (_marked(pieces[start : start + _AT_ONCE, :, None] ^ _ONE_BIT_OR_NONE) @ index).nonzero()
        ones = ones + start
        near = (others < ones) & (np.bitwise_count(words[ones] ^ words[others]).sum(axis=1) < _PDQ_DISTANCE)
        yield from zip(ones[near].tolist(), others[near].tolist(), strict=True)


def _marked(columns: NDArray[np.int64]) -> "scipy.sparse.csr_array":
    """A row of a sparse table for each row of `columns`."""
    starts = np.arange(len(columns) + 1) * np.prod(columns.shape[1:])
    marks = np.ones(columns.size, bool), columns.ravel(), starts
    return scipy.sparse.csr_array(marks, (len(columns), _PIECES << 16))


def are_copies(memes: Sequence[Meme], of: Sequence[Meme]) -> NDArray[np.bool_]:
    groups = group_copies([*memes, *of])
    return np.isin(groups[: len(memes)], groups[len(memes) :])


def hold_out(
    hateful: NDArray[np.bool_], groups: NDArray[np.int64], share: float, seed: int
) -> NDArray[np.bool_] | None:
    """Marks whole groups, about `share` of each class. None if the two sides cannot both have both classes."""
    ids, group_of = np.unique(groups, return_inverse=True)
    sizes = np.zeros((len(ids), 2), dtype=int)  # (group, class)
    np.add.at(sizes, (group_of, hateful.astype(int)), 1)
    totals = sizes.sum(axis=0)
    wanted = np.maximum(np.round(totals * share), 1)
    taken, chosen = np.zeros(2, dtype=int), np.zeros(len(ids), dtype=bool)
    for group in np.random.default_rng(seed).permutation(len(ids)):
        if (taken + sizes[group] <= wanted).all():
            chosen[group], taken = True, taken + sizes[group]
    for group in np.argsort(sizes.sum(axis=1), kind="stable"):  # a class whose groups are all too large: the smallest
        if ((taken == 0) & (sizes[group] > 0)).any() and (taken + sizes[group] < totals).all():
            chosen[group], taken = True, taken + sizes[group]
    return chosen[group_of] if ((taken > 0) & (taken < totals)).all() else None
