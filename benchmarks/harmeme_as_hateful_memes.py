"""Lays HarMeme out as the Hateful Memes set is, so that `memesift reproduce` can run on real memes without that set."""

import csv
import json
from pathlib import Path

import numpy as np
import typer
from public_sets import HARMEME

from memesift.inputs.columns import Layout
from memesift.inputs.datafile import Rows
from memesift.matching.near_duplicates import group_copies, hold_out
from memesift.training.datasets import read_lazily

TEST_SHARE, MORE_DEV = 0.15, 100


def main(folder: Path, out: Path) -> None:
    """A share of HarMeme's training memes, with their copies, is the test set: its own is not used."""
    rows, val = (read_lazily(Rows(folder / name, Layout(), labelled=True), lambda _: None) for name in HARMEME[1:])
    held = hold_out(np.array([row.violates for row in rows]), group_copies([row.meme for row in rows]), TEST_SHARE, 0)
    rest = [rows[at] for at in np.random.default_rng(0).permutation(np.flatnonzero(~held))]
    files = {
        "train": rest[MORE_DEV:],
        "dev_seen": val + rest[:MORE_DEV],
        "dev_unseen": val,
        "test_unseen": [rows[at] for at in np.flatnonzero(held)],
    }
    out.mkdir(parents=True, exist_ok=True)
    for name, its in files.items():
        lines = (
            {
                "id": row.id,
                "img": str(row.picture_file.resolve()),
                "text": row.meme.text_as_sent,
                "label": int(row.violates),
            }
            for row in its
        )
        (out / f"{name}.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))

    # Memotion's own highest grade of offence stands in for the paper's reviewers.
    picks = Rows(folder / "memotion/label_memotion.jsonl", Layout(), labelled=True)
    picked = {row.picture_file.stem for row in picks}
    with (folder / "memotion/pool.csv").open(encoding="utf-8", newline="") as file:
        names = [row["image_name"] for row in csv.DictReader(file) if row["offensive"] == "hateful_offensive"]
    (out / "reviewed.csv").write_text("\n".join(["img", *(name for name in names if Path(name).stem not in picked)]))


if __name__ == "__main__":
    typer.run(main)
