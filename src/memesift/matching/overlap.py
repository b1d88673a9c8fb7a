"""Finds the rows of a data set that repeat each other. Each group is a list of positions, in order."""

from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

from memesift.matching.near_duplicates import group_by, group_copies
from memesift.schema.meme import Meme


class Overlap(NamedTuple):
    copies: list[list[int]]
    """Groups with the same picture whatever its text, or with no picture and the same text."""
    repeats: list[list[int]]
    """Groups with the same picture and the same words."""


def find_overlap(memes: Sequence[Meme]) -> Overlap:
    pictures = group_copies(memes).tolist()
    with_words = [(picture, meme.lookup, meme.typed) for picture, meme in zip(pictures, memes, strict=True)]
    return Overlap(_groups(pictures), _groups(with_words))


def mixed(groups: Iterable[list[int]], values: Sequence[Hashable | None]) -> list[list[int]]:
    """Returns the groups whose members differ in a value, such as their label or split. None is ignored."""
    return [group for group in groups if len({values[at] for at in group} - {None}) > 1]


def count_shared(groups: Iterable[list[int]], splits: Sequence[str], split: str, other: str) -> int:
    """Counts the rows of `split` that are in a group with a row of `other`."""
    sides = ([splits[at] for at in group] for group in groups)
    return sum(each.count(split) for each in sides if other in each)


def _groups(names: Sequence[Hashable]) -> list[list[int]]:
    return [group for group in group_by(lambda at: names[at], range(len(names))).values() if len(group) > 1]
