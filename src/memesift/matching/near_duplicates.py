"""Finds copies of a picture, and keeps them on one side of a split."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Protocol, TypeVar

import numpy as np
import scipy  # its parts load when they are first used, and the gateway would start later for them
from numpy.typing import NDArray

from memesift.schema.meme import PDQ_BYTES, Meme

_PDQ_DISTANCE = 32  # of 256 bits; PDQ's authors take anything under this for a match
_PIECES = 16  # of 16 bits each
_ONE_BIT_OR_NONE = np.array([0, *(1 << np.arange(16))])
_AT_ONCE = 512
_USUAL_ERROR, _LARGEST_ERROR = 0.8, 4  # grey levels, that JPEG leaves in the thumbnail of a flat picture
_WORTH_AN_INDEX = 512  # hashes on each side. With fewer, comparing all the pairs is quicker


class HasPicture(Protocol):
    """A stored row about a meme."""

    @property
    def picture(self) -> str | None: ...

    @property
    def pdq(self) -> bytes | None: ...


Stored = TypeVar("Stored", bound=HasPicture)
Key = TypeVar("Key", bound=Hashable)
_Fingerprint = tuple[str | None, bytes | None]  # a picture's digest and its PDQ hash


def look_alike(one: bytes | None, other: bytes | None) -> bool:
    """Compares two PDQ hashes, or two of `Picture.fingerprint`. Two plain pictures are compared by their thumbnails."""
    if not (one and other):
        return False
    if len(one) > PDQ_BYTES and len(other) > PDQ_BYTES:
        return _same_thumbnail(one[PDQ_BYTES:], other[PDQ_BYTES:])
    return (int.from_bytes(one[:PDQ_BYTES]) ^ int.from_bytes(other[:PDQ_BYTES])).bit_count() < _PDQ_DISTANCE


def _same_thumbnail(one: bytes, other: bytes) -> bool:
    """Recompressing moves every grey level a little, and moves it further where the picture has more contrast."""
    ours, theirs = (np.frombuffer(each, np.uint8).astype(np.float32) for each in (one, other))
    difference, contrast = ours - theirs, min(ours.std(), theirs.std())
    return bool(
        np.abs(difference).max() <= _LARGEST_ERROR + contrast and difference.std() <= _USUAL_ERROR + contrast / 5
    )


def near_any(hashes: Sequence[bytes], wanted: Iterable[bytes]) -> list[bytes]:
    """Returns the stored fingerprints whose PDQ hashes match one of `wanted`."""
    pairs = _near_pairs(list(wanted), [each[:PDQ_BYTES] for each in hashes])
    return [hashes[at] for at in sorted({at for _, at in pairs})]


def on_its_picture(
    found: Mapping[Key, Sequence[Stored]], keys: Sequence[Key], wanted: Sequence[Meme]
) -> list[list[Stored]]:
    """For each meme, the rows under its key in `found` that have its picture or a copy of it, in their order.

    Thousands of memes may share a key, so the pictures are compared through an index.
    """
    narrowed: list[list[Stored]] = [[] for _ in wanted]
    for key, places in _positions(keys).items():
        if rows := found.get(key):
            stored = [(row.picture, row.pdq) for row in rows]
            for at, alike in zip(places, _alike([_fingerprint(wanted[at]) for at in places], stored), strict=True):
                narrowed[at] = [rows[row] for row in alike]
    return narrowed


def candidate_copies(memes: Sequence[Meme], others: Sequence[Meme]) -> list[list[int]]:
    """For each meme, the positions of the `others` that may be the same meme: they have its lookup and its picture."""
    candidates: list[list[int]] = [[] for _ in memes]
    theirs = _positions(other.lookup for other in others)
    for lookup, places in _positions(meme.lookup for meme in memes).items():
        ours, stored = [_fingerprint(memes[at]) for at in places], [_fingerprint(others[at]) for at in theirs[lookup]]
        for at, alike in zip(places, _alike(ours, stored), strict=True):
            candidates[at] = [theirs[lookup][each] for each in alike]
    return candidates


def _fingerprint(meme: Meme) -> _Fingerprint:
    return meme.picture.digest if meme.picture else None, meme.pdq or meme.reading_pdq


def _positions(values: Iterable[Key]) -> dict[Key, list[int]]:
    positions = defaultdict(list)
    for at, value in enumerate(values):
        positions[value].append(at)
    return positions


def _alike(wanted: Sequence[_Fingerprint], stored: Sequence[_Fingerprint]) -> list[list[int]]:
    """For each of `wanted`, the positions in `stored` with the same digest or a matching PDQ hash."""
    by_digest = _positions(digest for digest, _ in stored)
    by_pdq = _positions(pdq and pdq[:PDQ_BYTES] for _, pdq in stored)
    ours, theirs = list({pdq for _, pdq in wanted if pdq}), list(filter(None, by_pdq))
    near: dict[bytes | None, list[int]] = defaultdict(list)
    for one, other in _near_pairs(ours, theirs):
        near[ours[one]] += by_pdq[theirs[other]]
    return [sorted({*by_digest[digest], *near[pdq]}) for digest, pdq in wanted]


def near_positions(hashes: bytes | bytearray, pdq: bytes) -> list[int]:
    """Returns the positions of the PDQ hashes, laid end to end, that match another."""
    words = np.frombuffer(hashes, np.uint64).reshape(-1, 4)
    distances = np.bitwise_count(words ^ np.frombuffer(pdq, np.uint64)).sum(axis=1)
    positions: list[int] = np.flatnonzero(distances < _PDQ_DISTANCE).tolist()
    return positions


class Pictures:
    """Some pictures, each by its digest and its fingerprint, with all their copies."""

    def __init__(self, pictures: Iterable[tuple[str, bytes | None]]) -> None:
        self._digests = dict(pictures)
        fingerprints = list(filter(None, self._digests.values()))
        self._hashes = b"".join(each for each in fingerprints if len(each) == PDQ_BYTES)
        self._plain = [each for each in fingerprints if len(each) > PDQ_BYTES]

    def hold(self, digest: str, fingerprint: bytes | None) -> bool:
        if digest in self._digests or not fingerprint:
            return digest in self._digests
        if self._hashes and near_positions(self._hashes, fingerprint[:PDQ_BYTES]):
            return True
        return any(look_alike(fingerprint, each) for each in self._plain)

    def show(self, meme: Meme) -> bool:
        """Whether the meme is on one of them, whatever its text."""
        return meme.picture is not None and self.hold(meme.picture.digest, meme.picture.fingerprint)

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
    for one, other in _near_pairs(hashes, hashes):
        if other < one:
            groups.merge(first_with[hashes[one]], first_with[hashes[other]])
    return np.array([groups[index] for index in range(len(memes))], dtype=np.int64)


def _near_pairs(hashes: Sequence[bytes], other_hashes: Sequence[bytes]) -> Iterator[tuple[int, int]]:
    """Yields the positions of each pair that matches.

    Two hashes that match differ by at most one bit in one of their pieces, so of many only such pairs are compared.
    """
    words, other_words = (np.frombuffer(b"".join(each), np.uint64).reshape(-1, 4) for each in (hashes, other_hashes))
    if len(words) > len(other_words):
        yield from ((one, other) for other, one in _near_pairs(other_hashes, hashes))
    elif len(words) < _WORTH_AN_INDEX:
        for one, its_words in enumerate(words):
            distances = np.bitwise_count(other_words ^ its_words).sum(axis=1)
            yield from ((one, other) for other in np.flatnonzero(distances < _PDQ_DISTANCE).tolist())
    else:
        pieces, index = _pieces(words), _marked(_pieces(other_words)).T.tocsr()
        for start in range(0, len(words), _AT_ONCE):
            ones, others = (_marked(pieces[start : start + _AT_ONCE, :, None] ^ _ONE_BIT_OR_NONE) @ index).nonzero()
            ones = ones + start
            near = np.bitwise_count(words[ones] ^ other_words[others]).sum(axis=1) < _PDQ_DISTANCE
            yield from zip(ones[near].tolist(), others[near].tolist(), strict=True)


def _pieces(words: NDArray[np.uint64]) -> NDArray[np.int64]:
    return words.view(np.uint16) + (np.arange(_PIECES) << 16)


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
