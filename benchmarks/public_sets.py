"""The public data sets, as their authors lay them out under one folder."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from memesift.decisions.copies import hold_out
from memesift.inputs.columns import Layout
from memesift.inputs.datafile import Row, Rows
from memesift.schema.meme import Example


class PublicSet(NamedTuple):
    name: str
    train: str
    val: str


HARMEME = PublicSet("HarMeme", "harmeme/train.jsonl", "harmeme/val.jsonl")
MULTIOFF = PublicSet("MultiOFF", "multioff/Training_meme_dataset.csv", "multioff/Validation_meme_dataset.csv")


def read(path: Path, labelled: bool = True) -> list[Example]:
    rows = Rows(path, Layout(), labelled=labelled)
    return [Example(row.meme, bool(row.hateful)) for row in rows if isinstance(row, Row)]


def split_off(hateful: np.ndarray, groups: np.ndarray, sizes: list[int], seed: int) -> list[np.ndarray]:
    """Shuffled row numbers for a part of each size, then for the rest. Copies stay together."""
    rest, parts = np.random.default_rng(seed).permutation(len(hateful)), []
    for size in sizes:
        taken = hold_out(hateful[rest], groups[rest], size / len(rest), seed)
        parts, rest = [*parts, rest[taken]], rest[~taken]
    return [*parts, rest]
