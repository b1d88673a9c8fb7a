"""Finds the memes that share a picture, and keeps them on one side of a split."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Protocol, TypeVar

import numpy as np
import scipy  # its submodules load on first use, so the gateway starts without them
from numpy.typing import NDArray

from memesift.matching.hash_index import HashIndex
from memesift.schema.meme import Meme


class HasPicture(Protocol):
    """A database row with a picture's digest and fingerprint."""

    @property
    def picture(self) -> str | None: ...

    @property
    def pdq(self) -> bytes | None: ...


T = TypeVar("T")
Stored = TypeVar("Stored", bound=HasPicture)
Key = TypeVar("Key", bound=Hashable)


def group_by(key: Callable[[T], Key], values: Iterable[T]) -> dict[Key, list[T]]:
    """Groups values by a key, in their order. A key that no value has gives an empty list."""
    groups = defaultdict(list)
    for value in values:
        groups[key(value)].append(value)
    return groups


def picture_identity(meme: Meme) -> tuple[str | None, bytes | None]:
    """Returns the digest and the PDQ hash by which labels and review tasks find the meme's picture."""
    return meme.picture.digest if meme.picture else None, meme.pdq or meme.reading_pdq


def rows_with_same_picture(
    found: Mapping[Key, Sequence[Stored]], keys: Sequence[Key], wanted: Sequence[Meme]
) -> list[list[Stored]]:
    """Returns, for each meme, the rows under its key in `found` that have its picture or a copy of it.

    Thousands of memes may share a key, so the pictures are compared through an index.
    """
    indexes = {key: HashIndex((row.picture, row.pdq) for row in found[key]) for key in set(keys) if found.get(key)}
    return [
        [found[key][at] for at in indexes[key].find(*picture_identity(meme))] if key in indexes else []
        for key, meme in zip(keys, wanted, strict=True)
    ]


def candidate_copies(memes: Sequence[Meme], others: Sequence[Meme]) -> list[list[int]]:
    """Returns, for each meme, the positions of the `others` that have its lookup and its picture or a copy of it."""
    positions = group_by(lambda at: others[at].lookup, range(len(others)))
    lookups = {meme.lookup for meme in memes}
    indexes = {lookup: HashIndex(picture_identity(others[at]) for at in positions[lookup]) for lookup in lookups}
    return [[positions[meme.lookup][at] for at in indexes[meme.lookup].find(*picture_identity(meme))] for meme in memes]


def group_copies(memes: Sequence[Meme]) -> NDArray[np.int64]:
    """Returns a group number for each meme. A group has one picture, even if resized, or no picture and one text."""
    groups = scipy.cluster.hierarchy.DisjointSet(range(len(memes)))
    first_with: dict[str | bytes, int] = {}
    for position, meme in enumerate(memes):
        name = (meme.picture.pdq or meme.picture.digest) if meme.picture else meme.key
        groups.merge(position, first_with.setdefault(name, position))
    hashes, earlier = [name for name in first_with if isinstance(name, bytes)], HashIndex()
    for pdq in hashes:
        for other in earlier.near(pdq):
            groups.merge(first_with[pdq], first_with[hashes[other]])
        earlier.add([(None, pdq)])
    return np.array([groups[position] for position in range(len(memes))], dtype=np.int64)


def are_copies(memes: Sequence[Meme], of: Sequence[Meme]) -> NDArray[np.bool_]:
    """Returns, for each meme, whether `group_copies` puts it in a group with one of `of`."""
    groups = group_copies([*memes, *of])
    return np.isin(groups[: len(memes)], groups[len(memes) :])


def hold_out(
    violates: NDArray[np.bool_], groups: NDArray[np.int64], share: float, seed: int
) -> NDArray[np.bool_] | None:
    """Returns a mask of whole groups with about `share` of each class, or None if a side would lack a class."""
    ids, group_of = np.unique(groups, return_inverse=True)
    sizes = np.zeros((len(ids), 2), dtype=int)  # (group, class)
    np.add.at(sizes, (group_of, violates.astype(int)), 1)
    totals = sizes.sum(axis=0)
    wanted = np.maximum(np.round(totals * share), 1)
    taken, chosen = np.zeros(2, dtype=int), np.zeros(len(ids), dtype=bool)
    for group in np.random.default_rng(seed).permutation(len(ids)):
        if (taken + sizes[group] <= wanted).all():
            chosen[group], taken = True, taken + sizes[group]
    # A class whose groups are all too large gets its smallest one.
    for group in np.argsort(sizes.sum(axis=1), kind="stable"):
        if ((taken == 0) & (sizes[group] > 0)).any() and (taken + sizes[group] < totals).all():
            chosen[group], taken = True, taken + sizes[group]
    return chosen[group_of] if ((taken > 0) & (taken < totals)).all() else None
