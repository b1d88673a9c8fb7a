"""Replays HarMeme as traffic through the product's own loop, with its published labels standing in for reviewers."""

import json
import logging
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import numpy as np
import typer
from matplotlib.figure import Figure
from public_sets import HARMEME, read_rows
from replay_steps import (
    FIRST,
    World,
    live_auroc,
    new_home,
    review_the_queue,
    serve,
    spare_the_networks,
    train_first_version,
)
from tables import mean_with_interval, print_table

from memesift.home import Home
from memesift.operations.labels import give_label
from memesift.operations.versions import promote
from memesift.schema.label import LabelRequest
from memesift.training.retrain.loop import retrain

RATES = {"as it is": None, "2% positive": 0.02}
NONE, PAPER, RANDOM, OURS = ARMS = ("no retraining", "the paper's loop", "random review", "ours")
DAYS = 5
SPENT = (50, 100, 150, 200, 250, 500, 1000)
"""By the end of each turn. Traffic comes in before each of the first `DAYS`."""


def replay(world: World, arm: str, folder: Path) -> Iterator[dict]:
    """Yields the live model's figure at the start and after each turn."""
    home = new_home(world, folder)
    train_first_version(home, world, "paper" if arm == PAPER else "measured")
    days, labelled = np.array_split(np.arange(len(world.traffic)), DAYS), []

    def standing(**more: object) -> dict:
        return {
            "auroc": live_auroc(home, world),
            "labels": len(labelled),
            "positives": sum(world.traffic[at].violates for at in labelled),
        } | more

    yield standing()
    for turn, spent in enumerate(SPENT[:DAYS] if arm == PAPER else SPENT):
        if turn < DAYS:
            serve(home, world, days[turn])
        seen = sum(map(len, days[: turn + 1]))
        if arm == RANDOM:
            review_at_random(home, world, seen, labelled, spent)
        elif arm == OURS:
            review_the_queue(home, world, labelled, spent)
        taken = retrain(home)
        if arm == PAPER and taken.version:  # the paper has no gate
            promote(home, taken.version)
        yield standing(turn=taken.model_dump(mode="json"))


def review_at_random(home: Home, world: World, seen: int, labelled: list[int], spent: int) -> None:
    waiting = np.random.default_rng(seen).permutation(np.setdiff1d(np.arange(seen), labelled))
    for at in waiting[: spent - len(labelled)]:
        give_label(home, LabelRequest(ref=str(at), hateful=world.traffic[at].violates, image=world.traffic[at].image))
        labelled.append(at)


def figures(runs: dict[str, list[list[dict]]], arm: str, name: str = "auroc") -> np.ndarray:
    """(seeds, turns + 1). An arm that has stopped keeps its last figure."""
    points = [run[:1] for run in runs[OURS]] if arm == NONE else runs[arm]
    return np.array([[run[min(at, len(run) - 1)][name] for at in range(len(SPENT) + 1)] for run in points])


def report(title: str, runs: dict[str, list[list[dict]]]) -> None:
    at_250, at_1000 = SPENT.index(250) + 1, SPENT.index(1000) + 1
    rows = []
    for arm, at in [(NONE, 0), (PAPER, at_250), *((arm, at) for arm in (RANDOM, OURS) for at in (at_250, at_1000))]:
        counts = (f"{figures(runs, arm, name)[:, at].mean():.0f}" for name in ("labels", "positives"))
        rows.append([arm, *counts, mean_with_interval(figures(runs, arm)[:, at])])
    for ours, theirs in ((at_250, at_250), (at_250, at_1000), (at_1000, at_1000)):
        gain = figures(runs, OURS)[:, ours] - figures(runs, RANDOM)[:, theirs]
        rows.append(
            [f"ours at {SPENT[ours - 1]}, over random at {SPENT[theirs - 1]}", "", "", mean_with_interval(gain, "+.1f")]
        )
    print_table(f"{title}, {len(runs[OURS])} seeds", ["loop", "labels spent", "hateful among them", "AUROC"], rows)


def plot(all_runs: dict[str, dict[str, list[list[dict]]]], path: Path) -> None:
    figure = Figure(figsize=(10, 4), layout="constrained")
    for axes, (title, runs) in zip(figure.subplots(1, len(all_runs), sharey=True), all_runs.items(), strict=True):
        for arm, style in zip(ARMS, ("k:", "C3--", "C1s-", "C0o-"), strict=True):
            found = 100 * figures(runs, arm)
            spent = figures(runs, arm, "labels").mean(axis=0) if arm in (RANDOM, OURS) else [0, *SPENT]
            mean, error = found.mean(axis=0), found.std(axis=0, ddof=1) / len(found) ** 0.5
            [line] = axes.plot(spent, mean, style, label=arm, markersize=4)
            axes.fill_between(spent, mean - error, mean + error, color=line.get_color(), alpha=0.1, linewidth=0)
        axes.set(title=f"HarMeme, {title}", xlabel=f"labels spent, after the first {FIRST}")
        axes.spines[["top", "right"]].set_visible(False)
    figure.axes[0].set_ylabel("AUROC on untouched memes")
    figure.axes[0].legend(frameon=False)
    figure.savefig(path, dpi=110)


def main(
    folder: Annotated[Path, typer.Argument(exists=True, file_okay=False, resolve_path=True, help="Holds harmeme/.")],
    out: Annotated[Path, typer.Argument(help="For each run's figures, which a second call reuses, and the plot.")],
    seeds: int = 10,
) -> None:
    logging.disable(logging.WARNING)
    spare_the_networks()
    all_runs = {}
    out.mkdir(parents=True, exist_ok=True)
    rows = read_rows(folder, *HARMEME[1:])
    for seed in range(seeds):
        for title, rate in RATES.items():
            for arm in (OURS, RANDOM, PAPER):
                path = out / f"{rate or 'whole'}-{ARMS.index(arm)}-{seed}.json"
                if not path.exists():
                    with TemporaryDirectory() as home:
                        path.write_text(json.dumps(list(replay(World.draw(rows, rate, seed), arm, Path(home)))))
                all_runs.setdefault(title, {}).setdefault(arm, []).append(json.loads(path.read_text()))
    for title, runs in all_runs.items():
        report(title, runs)
    plot(all_runs, out / "replay.png")


if __name__ == "__main__":
    typer.run(main)
