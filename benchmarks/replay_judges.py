"""Replays HarMeme with simulated judges, through the product's judge rounds, review queue, retrain and gate."""

import json
import logging
import os
import random
import shutil
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, NamedTuple

import numpy as np
import typer
from public_sets import HARMEME, read_rows
from replay_steps import World, live_auroc, new_home, review_the_queue, serve, spare_the_networks, train_first_version
from tables import mean_with_interval, print_table

from memesift.cli.options import open_home
from memesift.home import Home
from memesift.models.similarity import unit
from memesift.schema.judgement import Answer
from memesift.schema.meme import Meme
from memesift.schema.policy import Policy
from memesift.scoring.scorer import Scorer
from memesift.store.files import ARCHIVES, PICTURES
from memesift.training.retrain.loop import retrain

ANSWERS = 1000  # one day of the default budget
WORSE_BY = 0.005  # of AUROC on the test set
_CONFIDENCE = 0.95  # of every answer, right or wrong


class Arm(NamedTuple):
    labels: int
    right: int | None = None
    """The percentage of traffic on which the judge is right, or None if there is no judge."""
    errs: str = "at random"

    def __str__(self) -> str:
        return f"{self.labels} labels" + (f", judge {self.right}% right {self.errs}" if self.right else "")


FEW, MANY = Arm(50), Arm(250)
GOOD = [Arm(50, right, errs) for right in (90, 80, 70) for errs in ("at random", "on one kind")]
BAD = [Arm(50, 50), Arm(50, 10)]

Runs = dict[Arm, list[dict]]


class SimulatedJudge:
    """It gives the published label, or the opposite on a fixed share of traffic.

    If it errs on one kind of meme, those are the ones whose pictures are most like one that is drawn at random.
    """

    model = "simulated"

    def __init__(self, arm: Arm, world: World, pictures: np.ndarray, seed: int) -> None:
        draw = np.random.default_rng([seed, arm.right])
        distances = draw.random(len(pictures)) if arm.errs == "at random" else -pictures @ draw.choice(pictures)
        is_wrong = distances.argsort().argsort() < len(distances) * (1 - arm.right / 100)
        self._known = {row.meme.key: (row.violates, wrong) for row, wrong in zip(world.traffic, is_wrong, strict=True)}
        self.mistakes: list[bool] = []

    def ask(self, policy: Policy, meme: Meme) -> Answer:
        violates, is_wrong = self._known[meme.key]
        self.mistakes.append(bool(is_wrong))
        return Answer(probability=_CONFIDENCE if violates != is_wrong else 1 - _CONFIDENCE, from_logprobs=True)


def replay(world: World, arms: list[Arm], seed: int, from_the_starter: bool) -> Iterator[tuple[Arm, dict]]:
    """Serves the traffic once, and runs each arm on a copy of that home."""
    with TemporaryDirectory() as served:
        random.seed(seed)  # which draws the audit
        home = new_home(world, Path(served))
        if not from_the_starter:
            train_first_version(home, world)
        serve(home, world, np.arange(len(world.traffic)))
        retrain(home)  # which chooses the lessons
        before, pictures = live_auroc(home, world), picture_vectors(home, world)
        home.close()
        for arm in arms:
            with TemporaryDirectory() as copy:
                shutil.copytree(served, copy, symlinks=True, copy_function=_link_or_copy, dirs_exist_ok=True)
                judge = SimulatedJudge(arm, world, pictures, seed) if arm.right else None
                yield arm, {"before": before} | run_arm(Path(copy), world, arm.labels, judge)


def run_arm(folder: Path, world: World, labels: int, judge: SimulatedJudge | None) -> dict:
    # The daily budget follows the real clock, so it is lifted, and the rounds are counted here.
    home = open_home(home=folder, judge_model=judge and judge.model, judge_per_day=10**9, **world.settings)
    while judge and (left := ANSWERS - len(judge.mistakes)) and home.judging.run_round(judge, left):
        pass
    review_the_queue(home, world, [], labels)
    turn = retrain(home)
    found = {"auroc": live_auroc(home, world), "turn": turn.model_dump(mode="json")}
    home.close()
    return found | ({"answers": len(judge.mistakes), "right": 1 - np.mean(judge.mistakes)} if judge else {})


def picture_vectors(home: Home, world: World) -> np.ndarray:
    pairings = Scorer.from_home(home).model.encoder.pairings([row.meme for row in world.traffic])
    vectors = unit(np.array([first.picture for first, *_ in pairings]))
    return unit(vectors - vectors.mean(axis=0))


def _link_or_copy(source: str, target: str) -> None:
    never_changes = not {PICTURES, ARCHIVES}.isdisjoint(Path(source).parts)
    (os.link if never_changes else shutil.copy)(source, target)


def figures(runs: list[dict], name: str = "auroc") -> np.ndarray:
    return np.array([run[name] for run in runs])


def report_accuracy(runs: Runs) -> None:
    many = figures(runs[MANY])
    rows = [["before", mean_with_interval(figures(runs[MANY], "before")), *[""] * 5]]
    for arm in (each for each in (FEW, MANY, *GOOD) if each in runs):
        its = runs[arm][: len(many)]
        selections = [run["turn"]["selection"] for run in its]
        judged = (
            [
                f"{figures(its, 'answers').mean():.0f}, {figures(its, 'right').mean():.0%} right",
                sum(each["pseudo_labels_kept"] and each["judge"]["is_used"] for each in selections),
            ]
            if arm.right
            else [""] * 2
        )
        gains = (
            mean_with_interval(figures(its) - figures(runs[each][: len(many)]), "+.1f") if each != arm else ""
            for each in (FEW, MANY)
        )
        promoted = sum(run["turn"]["outcome"] == "promoted" for run in its)
        rows.append([*map(str, [arm, mean_with_interval(figures(its)), *gains, *judged, promoted])])
    header = ["arm", "AUROC", f"over {FEW}", f"over {MANY}", "answers", "kept", "promoted"]
    print_table(f"Simulated judges, {len(many)} seeds", header, rows)


def report_harm(runs: Runs) -> None:
    rows = []
    for arm in (FEW, *BAD):
        after, selections = figures(runs[arm]), [run["turn"]["selection"] for run in runs[arm]]
        changes = after - figures(runs[arm], "before"), after - figures(runs[FEW])
        refused = sum(((each["judge"] or {}).get("accuracy") or {}).get("is_refused", False) for each in selections)
        kept = sum(
            bool(each["judge"] and each["judge"]["is_used"] and each["pseudo_labels_kept"]) for each in selections
        )
        falls = (f"{(each < -WORSE_BY).sum()}; {(each < 0).sum()}; {100 * each.min():+.1f}" for each in changes)
        rows.append([*map(str, [arm, len(after), refused, kept, *falls])])
    header = ["arm", "runs", "refused", "kept", "against before", "against no judge"]
    print_table(f"Bad judges. Runs over {100 * WORSE_BY:g} points worse; runs worse at all; worst change", header, rows)


def main(
    folder: Annotated[Path, typer.Argument(exists=True, file_okay=False, resolve_path=True, help="Holds harmeme/.")],
    out: Annotated[Path, typer.Argument(help="For each run's figures, which a second call reuses.")],
    seeds: Annotated[int, typer.Option(min=2, help="For the good judges.")] = 10,
    bad_seeds: Annotated[int, typer.Option(help="For the judge at chance and the inverted one.")] = 10,
    from_the_starter: Annotated[bool, typer.Option(help="Start with no first labels and no fixed set.")] = False,
) -> None:
    logging.disable(logging.WARNING)
    spare_the_networks()
    out.mkdir(parents=True, exist_ok=True)
    rows, runs = read_rows(folder, *HARMEME[1:]), {}
    for seed in range(max(seeds, bad_seeds)):
        good = GOOD[:2] if from_the_starter else GOOD
        arms = [FEW, *[MANY, *good] * (seed < seeds), *BAD * (seed < bad_seeds)]
        paths = {arm: out / f"{'starter' if from_the_starter else 'first'}, seed {seed}, {arm}.json" for arm in arms}
        if missing := [arm for arm in arms if not paths[arm].exists()]:
            for arm, found in replay(World.draw(rows, None, seed), missing, seed, from_the_starter):
                paths[arm].write_text(json.dumps(found))
        for arm in arms:
            runs.setdefault(arm, []).append(json.loads(paths[arm].read_text()))
    report_accuracy(runs)
    if bad_seeds:
        report_harm(runs | {FEW: runs[FEW][:bad_seeds]})


if __name__ == "__main__":
    typer.run(main)
