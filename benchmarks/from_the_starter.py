"""Whether a home with no fixed set gets from the starter to a version of its own."""

import logging
from collections import Counter
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import numpy as np
import typer
from public_sets import HARMEME, read_rows, temporary_home
from tables import print_table

from memesift.operations.labels import import_labels
from memesift.schema.meme import Example
from memesift.training.datasets import keep_rows
from memesift.training.retrain.loop import retrain

CASES = [(30, 60, False), (60, 120, False), (200, 400, False), (60, 5940, False), (200, 400, True)]
"""Hateful labels, harmless labels, and whether all are inverted."""


def main(
    folder: Annotated[Path, typer.Argument(exists=True, file_okay=False, help="Holds the public sets.")], seeds: int = 5
) -> None:
    """HarMeme has too few harmless memes for 1%, so past those, its harmless pictures get each other's captions."""
    logging.disable(logging.WARNING)
    rows, table = read_rows(folder, *HARMEME[1:]), []
    for positives, negatives, inverted in CASES:
        outcomes = Counter()
        for seed in range(seeds):
            draw = np.random.default_rng(seed)
            shuffled = [rows[at] for at in draw.permutation(len(rows))]
            violates, harmless = ([row for row in shuffled if row.violates == each] for each in (True, False))
            recaptioned = [
                replace(row, meme=replace(other.meme, picture=row.meme.picture))
                for step in (1, 2)
                for row, other in zip(harmless, harmless[step:], strict=False)
            ]
            labelled = [*violates[:positives], *[*harmless, *recaptioned][:negatives]]
            with TemporaryDirectory() as place:
                home = temporary_home(Path(place))
                keep_rows(home, labelled)
                import_labels(
                    home, [Example(row.meme, row.violates != inverted) for row in labelled], "HarMeme", "import"
                )
                turn = retrain(home)
            outcomes["waiting" if turn.waiting else turn.outcome] += 1
            typer.echo(f"{positives}, {negatives}: {turn.reason}", err=True)
        name = f"{positives} hateful, {negatives:,} harmless" + ", inverted" * inverted
        table.append([name, *(str(outcomes[each]) for each in ("promoted", "rejected", "skipped", "waiting"))])
    print_table(
        f"One turn from the starter, {seeds} seeds", ["labels", "promoted", "rejected", "too few", "waiting"], table
    )


if __name__ == "__main__":
    typer.run(main)
