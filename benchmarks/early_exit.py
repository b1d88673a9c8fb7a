"""Prints what the early exit costs in accuracy, and how many posts it spares each encoder. It times nothing."""

import logging
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import numpy as np
import typer
from public_sets import HARMEME, as_file, read_rows, temporary_home
from tables import bootstrapped, print_table, share

from memesift.cli.figures import describe_early_exits
from memesift.inputs.datafile import Row
from memesift.matching.near_duplicates import group_copies
from memesift.models.fusion.recipe import FusionRecipe
from memesift.schema.early_exit import SHORTCUTS, EarlyExits, Shortcut, usable_exits
from memesift.schema.meme import Meme
from memesift.scoring.early_exit import early_scores
from memesift.scoring.loader import ModelLoader
from memesift.scoring.policy_set import PolicySet
from memesift.scoring.scorer import Scorer
from memesift.scoring.sources import versions_to_score
from memesift.stats.metrics import auroc
from memesift.training.train import train

HEADER = ["policies", "memes", "flagged", "still flagged", "change in AUROC", "stop early", "skip the text tower"]


def measured(name: str, scorers: dict[str, Scorer], rows: list[Row], labelled: bool = True) -> list[str]:
    """A meme is flagged if any policy flags it. The AUROC is that of the first policy."""
    memes = [row.meme for row in rows]
    early = early_scores(scorers, memes)
    full = {policy: np.array([each.calibrated for each in scorer.score(memes)]) for policy, scorer in scorers.items()}
    served = {
        policy: np.array(
            [its[policy].calibrated if policy in its else full[policy][at] for at, its in enumerate(early)]
        )
        for policy in scorers
    }
    flagged, still = (
        np.any([scores[policy] >= each.thresholds.review for policy, each in scorers.items()], axis=0)
        for scores in (full, served)
    )
    first, violates = next(iter(scorers)), np.array([row.violates for row in rows])

    def change(at: np.ndarray) -> float:
        return auroc(served[first][at], violates[at]) - auroc(full[first][at], violates[at])

    return [
        name,
        str(len(memes)),
        str(flagged.sum()),
        share(still[flagged]) if flagged.any() else "",
        bootstrapped(change, group_copies(memes), "+.2f") if labelled else "",
        f"{np.mean([len(its) == len(scorers) for its in early]):.0%}",
        f"{np.mean([sum('no_text' in each.estimator for each in its.values()) == len(scorers) for its in early]):.0%}",
    ]


def taking(shortcut: Shortcut, scorer: Scorer, checked: EarlyExits) -> Scorer:
    return replace(scorer, early_exits=usable_exits(checked, shortcut))


def main(
    folder: Annotated[Path, typer.Argument(exists=True, file_okay=False, resolve_path=True, help="Holds harmeme/.")],
    memes: Annotated[int, typer.Option(help="How many of HarMeme's to use, from the first.")] = 3190,
    trained_on: Annotated[int, typer.Option(help="How many of those a version learns from and is checked on.")] = 600,
) -> None:
    logging.disable(logging.WARNING)
    rows = read_rows(folder, HARMEME.val, HARMEME.train)[:memes]
    with TemporaryDirectory() as scratch:
        home = temporary_home(Path(scratch))
        (version, enabled), loader = versions_to_score(home, None), ModelLoader.of_home(home, home.features)
        hate = loader.load_archive(version)
        for shortcut in SHORTCUTS:
            loader.settings = home.settings.model_copy(update={"early_exit": shortcut})
            scorers = PolicySet.load(taking(shortcut, hate, version.card.early_exits), enabled, loader).available
            table = [
                measured("all four", scorers, rows),
                measured("all four, harmless memes", scorers, [row for row in rows if not row.violates], False),
                measured("all four, pictures with no text", scorers, [_without_text(row) for row in rows]),
                *(measured(name, {name: scorer}, rows, name == "hate") for name, scorer in scorers.items()),
            ]
            print_table(f"The starter with {shortcut}, on memes that its exits were not chosen on", HEADER, table)

        order = np.random.default_rng(0).permutation(len(rows))
        first, fixed, rest = ([rows[at] for at in part] for part in np.split(order, [trained_on // 2, trained_on]))
        files = as_file(first, Path(scratch, "train.jsonl")), as_file(fixed, Path(scratch, "val.jsonl"))
        version = train(home, FusionRecipe(name="fusion"), [files[0]], files[1], publish=False)
        trained, checked = loader.load_archive(version), version.card.early_exits
        table = [measured(each, {"hate": taking(each, trained, checked)}, rest) for each in SHORTCUTS]
        print_table("A trained version", HEADER, table)
        print(describe_early_exits(version.card))


def _without_text(row: Row) -> Row:
    return replace(row, meme=Meme(row.meme.picture, "", ""))


if __name__ == "__main__":
    typer.run(main)
