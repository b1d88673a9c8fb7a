"""Which rows of a data set repeat each other. Each group is a list of positions, in order."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

from memesift.matching.near_duplicates import group_copies
from memesift.schema.meme import Meme


class Overlap(NamedTuple):
    copies: list[list[int]]
    """The same picture whatever its text or, with no picture, the same text."""
    repeats: list[list[int]]
    """The same words too."""


def find_overlap(memes: Sequence[Meme]) -> Overlap:
    pictures = group_copies(memes).tolist()
    return Overlap(
        _groups(pictures), _groups(zip(pictures, ((meme.lookup, meme.typed) for meme in memes), strict=True))
    )


def mixed(groups: Iterable[list[int]], values: Sequence[Hashable | None]) -> list[list[int]]:
    """Those whose members differ in their value, such as their label or their split. None differs from nothing."""
    return [group for group in groups if len({values[at] for at in group} - {None}) > 1]


def count_shared(groups: Iterable[list[int]], splits: Sequence[str], split: str, other: str) -> int:
    """How many rows of `split` are in a group with a row of `other`."""
    sides = ([splits[at] for at in group] for group in groups)
    return sum(each.count(split) for each in sides if other in each)


def _groups(names: Iterable[Hashable]) -> list[list[int]]:
    found = defaultdict(list)
    for position, name in enumerate(names):
        found[name].append(position)
    return [group for group in found.values() if len(group) > 1]
