"""Finds copies of a picture, and keeps them on one side of a split."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import DisjointSet

from memesift.schema.meme import Meme

_PDQ_DISTANCE = 32  # of 256 bits; PDQ's authors take anything under this for a match


def group_copies(memes: Sequence[Meme]) -> NDArray[np.int64]:
    """A number for each meme, shared by those with the same picture (even resized) or, lacking one, the same text."""
    groups = DisjointSet(range(len(memes)))
    first_with: dict[str, int] = {}
    for index, meme in enumerate(memes):
        groups.merge(index, first_with.setdefault(meme.picture.digest if meme.picture else meme.key, index))
    hashed = {index: picture.pdq for index in first_with.values() if (picture := memes[index].picture) and picture.pdq}
    indices = np.array(list(hashed))
    hashes = np.frombuffer(b"".join(hashed.values()), dtype=np.uint64).reshape(-1, 4)
    for position, index in enumerate(hashed):
        distances = np.bitwise_count(hashes[:position] ^ hashes[position]).sum(axis=1)
        for other in indices[:position][distances < _PDQ_DISTANCE]:
            groups.merge(index, int(other))
    return np.array([groups[index] for index in range(len(memes))], dtype=np.int64)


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
