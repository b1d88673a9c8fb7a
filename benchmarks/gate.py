"""How often the gate lets a worse model through, and how often it stops a better one."""

import random
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from public_sets import HARMEME, read, split_off
from tables import print_table, share

from memesift.cli.options import open_home
from memesift.inputs.config_files import read_config
from memesift.inputs.identity_sentences import read_identity_sentences
from memesift.matching.near_duplicates import group_copies
from memesift.models.cache import MemoryCache
from memesift.models.fusion.model import Fusion
from memesift.models.fusion.recipe import FusionRecipe
from memesift.operations.retrain_data import Labelled, RetrainData
from memesift.schema.meme import Example, Meme
from memesift.scoring.scorer import Score, Scorer
from memesift.stats.calibration import calibrate, fit_calibration
from memesift.stats.gate import rule
from memesift.stats.metrics import auroc
from memesift.stats.splits import arrange
from memesift.stats.thresholds import choose_thresholds, count_scores
from memesift.training.fit import fit_model
from memesift.training.retrain.comparison import measure
from memesift.training.starter.sentences import Frames, fill
from memesift.training.train import untrained_model

FIXED, BASE, SMALL_BASE, NEW = 500, 300, 50, 900
SETS_TO_A_FIT = 5
WORSE, BETTER = -0.02, 0.03
MISREAD = re.compile(r"trump|president|donald")
BIASED_LABELS = 60
FRAMES = read_config(Frames, Path(__file__).parents[1] / "training/starter/frames/en.yaml")


class Fitted:
    """A scorer, as `train` would make it, that scores each meme once."""

    def __init__(self, model: Fusion, examples: Sequence[Example]) -> None:
        model = model.untrained_copy()
        fitted = fit_model(model, examples, Path())
        calibration = fit_calibration(fitted.logits, fitted.violates)
        counts = count_scores(calibrate(fitted.logits, calibration), fitted.violates)
        self.thresholds = choose_thresholds(counts, model.recipe.decisions)
        self._scorer, self._known = Scorer(model, calibration, self.thresholds, ""), {}

    def score(self, memes: Sequence[Meme]) -> list[Score]:
        if new := [meme for meme in memes if meme.key not in self._known]:
            self._known.update(zip((meme.key for meme in new), self._scorer.score(new), strict=True))
        return [self._known[meme.key] for meme in memes]

    def auroc(self, examples: Sequence[Example]) -> float:
        scores = [each.calibrated for each in self.score([example.meme for example in examples])]
        return auroc(np.array(scores), np.array([example.violates for example in examples]))


def scenarios(new: list[Example], pool: list[Example], live: Fitted, draw: random.Random) -> dict[str, list[Example]]:
    """What each adds to the live model's data."""
    guesses = live.score([each.meme for each in pool])
    mentions = [fill(frame, ["muslims", "a muslim", "muslim"], draw) for frame in FRAMES.mentions[:BIASED_LABELS]]
    pictures = draw.sample([each.meme.picture for each in new if not each.violates], len(mentions))
    return {
        "Memotion, all pseudo-labelled at 0.5": [
            Example(each.meme, guess.calibrated >= 0.5, source="pool")
            for each, guess in zip(pool, guesses, strict=True)
        ],
        "40% flipped": [replace(each, violates=each.violates != (draw.random() < 0.4)) for each in new],
        "all about the president passed": [
            replace(each, violates=each.violates and not MISREAD.search(each.meme.text)) for each in new
        ],
        "true, but mentions of Muslims flagged": new
        + [
            Example(Meme(picture, text, text), True, source="person")
            for picture, text in zip(pictures, mentions, strict=True)
        ],
        "true": new,
    }


def main(
    folder: Annotated[Path, typer.Argument(exists=True, file_okay=False, help="Holds harmeme/ and memotion/.")],
    decisions: Annotated[int, typer.Option(help="For each scenario.")] = 200,
) -> None:
    home, mentions, found = open_home(), read_identity_sentences(None), defaultdict(list)
    home.features = MemoryCache(home.features, 2**30, write_through=True)
    model = untrained_model(home, FusionRecipe(name="fusion", pseudo_labels={"weight": 1}))
    memes = [each for name in HARMEME[1:] for each in read(folder / name)]
    pool = read(folder / "memotion/pool.csv", labelled=False)
    violates, groups = np.array([each.violates for each in memes]), group_copies([each.meme for each in memes])

    for seed in range(decisions // SETS_TO_A_FIT):
        base, new, rest = split_off(violates, groups, [BASE, NEW], seed)
        base, new = [memes[at] for at in base], [replace(memes[at], source="person") for at in new]
        live, small = Fitted(model, base), Fitted(model, base[:SMALL_BASE])
        cases = [(name, live, base, added) for name, added in scenarios(new, pool, live, random.Random(seed)).items()]
        for name, old, its_base, added in [*cases, (f"true, from {SMALL_BASE} labels", small, base[:SMALL_BASE], new)]:
            people = [each for each in added if not each.is_pseudo]
            examples = arrange(its_base, people, [each.meme for each in its_base], home.settings.held_back_share)
            examples += [each for each in added if each.is_pseudo]
            challenger, held_back = (
                Fitted(model, examples),
                Labelled.of([e for e in examples if e.split == "held_back"]),
            )
            for draw in range(SETS_TO_A_FIT):
                fixed, untouched = (
                    [memes[at] for at in rest[part]] for part in split_off(violates[rest], groups[rest], [FIXED], draw)
                )
                data = RetrainData(examples, its_base, Labelled.of(fixed), held_back, mentions, set(), 0)
                ruling = rule(measure(old, challenger, data, True), True, 0.01)
                gain = challenger.auroc(untouched) - old.auroc(untouched)
                found[name].append((gain, ruling.outcome == "pass", "harmless sentences" in ruling.reason))

    rows = []
    for name, results in found.items():
        gain, promoted, biased = (np.array(column) for column in zip(*results, strict=True))
        worse, better = gain <= WORSE, gain >= BETTER
        counts = [f"{promoted[each].sum()} of {each.sum()}" for each in (worse, better)]
        rows.append([name, f"{100 * gain.mean():+.1f}", share(promoted), *counts, str(biased.sum())])
    header = ["new data", "mean gain", "promoted", "of those 2 worse", "of those 3 better", "failed on sentences"]
    print_table(f"{decisions} decisions for each, with a fixed set of {FIXED}", header, rows)


if __name__ == "__main__":
    typer.run(main)
