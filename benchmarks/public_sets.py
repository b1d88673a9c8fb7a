"""The public data sets, as their authors lay them out under one folder."""

import json
from pathlib import Path
from typing import NamedTuple

import numpy as np

from memesift.cli.options import open_home
from memesift.home import Home
from memesift.inputs.columns import Layout
from memesift.inputs.datafile import Row, Rows
from memesift.matching.near_duplicates import hold_out
from memesift.schema.meme import Example


class PublicSet(NamedTuple):
    name: str
    train: str
    val: str


HARMEME = PublicSet("HarMeme", "harmeme/train.jsonl", "harmeme/val.jsonl")
MULTIOFF = PublicSet("MultiOFF", "multioff/Training_meme_dataset.csv", "multioff/Validation_meme_dataset.csv")


def read(path: Path, labelled: bool = True) -> list[Example]:
    return [Example(row.meme, bool(row.violates)) for row in read_rows(path.parent, path.name, labelled=labelled)]


def read_rows(folder: Path, *names: str, labelled: bool = True) -> list[Row]:
    return [row for name in names for row in Rows(folder / name, Layout(), labelled=labelled) if isinstance(row, Row)]


def as_file(rows: list[Row], path: Path) -> Rows:
    lines = ({"img": str(row.picture_file), "text": row.meme.text_as_sent, "label": row.violates} for row in rows)
    path.write_text("\n".join(map(json.dumps, lines)))
    return Rows(path, Layout(), labelled=True)


def temporary_home(folder: Path, **settings: object) -> Home:
    """It shares the features of the usual home."""
    features = open_home().settings.home / "features"
    features.mkdir(exist_ok=True)
    (folder / "features").symlink_to(features.resolve())
    return open_home(home=folder, **settings)


def split_off(violates: np.ndarray, groups: np.ndarray, sizes: list[int], seed: int) -> list[np.ndarray]:
    """Shuffled row numbers for a part of each size, then for the rest. Copies stay together."""
    rest, parts = np.random.default_rng(seed).permutation(len(violates)), []
    for size in sizes:
        taken = hold_out(violates[rest], groups[rest], size / len(rest), seed)
        parts, rest = [*parts, rest[taken]], rest[~taken]
    return [*parts, rest]
