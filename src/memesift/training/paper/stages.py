"""Runs the stages for one recipe and seed. A stage whose result is in the output folder is skipped."""

import csv
import logging
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import BaseModel

from memesift.inputs.cells import as_cell
from memesift.inputs.datafile import Row
from memesift.judge.files import BudgetSpentError, JudgeGaveUpError
from memesift.models.protocol import Model
from memesift.schema.card import Calibration, Checkpoint, Evaluation, Thresholds
from memesift.schema.errors import BadInputError
from memesift.schema.meme import Example, Split
from memesift.scoring.scorer import Scorer
from memesift.stats.metrics import evaluate
from memesift.stats.pseudo_labels import pseudo_label
from memesift.store.blobs import atomic_write
from memesift.training.augment import cutout
from memesift.training.challenger import fingerprint
from memesift.training.evaluate import score_all
from memesift.training.fit import fit_model
from memesift.training.paper.data import PaperData
from memesift.training.paper.judged import JudgeFilter

log = logging.getLogger(__name__)

Stage = Literal["base", "picks", "pseudo-labels", "reviewed", "judged"]
CUTOUTS = "cutouts"


class Result(BaseModel):
    format: Literal[1] = 1
    recipe: str
    seed: int
    stage: Stage
    fingerprint: str
    trained_on: int
    added_hateful: int
    added_harmless: int
    dev: Evaluation
    test: Evaluation | None
    checkpoints: list[Checkpoint]
    pool: list[float] = []
    """The probability of each meme of the pool. Only the `picks` stage, which makes the pseudo-labels, fills it."""


@dataclass
class Stages:
    model: Model
    data: PaperData
    out: Path
    judge: JudgeFilter | None = None
    cutouts_awaited: int = 0
    judge_failure: str | None = None

    def run(self) -> list[Result]:
        """Returns each stage's result. A stage is left out if its cutouts have no features yet, or its judge fails."""
        data, rules = self.data, self.model.recipe.pseudo_labels
        base = [*_examples(data.train, "train"), *_examples(data.dev_unseen, "holdout")]
        grown = [*base, *_examples([*data.picks, *data.more_dev], "train")]
        results = [self._stage("base", base), self._stage("picks", grown)]

        labels = (pseudo_label(each, rules.low, rules.high) for each in results[-1].pool)
        confident = [(row, label) for row, label in zip(data.pool, labels, strict=True) if label is not None]
        _write_csv(
            self._path("to-review", "csv"),
            ["img", "label"],
            [[row.picture_file.name, ""] for row, label in confident if label and row.picture_file],
        )
        additions: dict[Stage, list[tuple[Row, bool]]] = {"pseudo-labels": confident}
        if data.reviewed is not None:
            additions["reviewed"] = [(row, True) for row in data.reviewed]
        for stage, rows in additions.items():
            results += self._adding(stage, grown, rows)
        if self.judge:
            try:
                confirmed = self.judge.confirmed([row for row, label in confident if label])
            except (BudgetSpentError, JudgeGaveUpError) as error:
                self.judge_failure = str(error)
            else:
                results += self._adding("judged", grown, [(row, True) for row in confirmed])
        return results

    def _adding(self, stage: Stage, examples: list[Example], rows: Sequence[tuple[Row, bool]]) -> list[Result]:
        added = [Example(row.meme, label, source="pool") for row, label in rows]
        return [self._stage(stage, [*examples, *added])] if self._has_features(added) else []

    def _stage(self, stage: Stage, examples: list[Example]) -> Result:
        recipe, path = self.model.recipe, self._path(stage, "json")
        scored = _examples([*self.data.test_unseen, *self.data.pool], "val")
        run = fingerprint(recipe, self.model.encoder.identity, [*examples, *scored])
        if path.exists() and (earlier := Result.model_validate_json(path.read_bytes())).fingerprint == run:
            return earlier
        log.info("%s, seed %d: %s", recipe.name, recipe.seed, stage)
        model, folder = self.model.untrained_copy(), self.out / "checkpoints" / run[:16]
        checkpoints = fit_model(model, examples, folder).checkpoints
        dev, test = (_probabilities(model, rows) for rows in (self.data.dev_unseen, self.data.test_unseen))
        answers = [[row.id, each, int(each >= 0.5)] for row, each in zip(self.data.test_unseen, test, strict=True)]
        _write_csv(self._path(stage, "csv"), ["id", "proba", "label"], answers)
        added = [each.violates for each in examples if each.is_pseudo]
        result = Result(
            recipe=recipe.name,
            seed=recipe.seed,
            stage=stage,
            fingerprint=run,
            trained_on=sum(each.split == "train" for each in examples),
            added_hateful=sum(added),
            added_harmless=len(added) - sum(added),
            dev=_evaluate(dev, self.data.dev_unseen),
            test=None if self.data.test_unseen[0].violates is None else _evaluate(test, self.data.test_unseen),
            checkpoints=checkpoints,
            pool=_probabilities(model, self.data.pool) if stage == "picks" else [],
        )
        with atomic_write(path) as temporary:
            temporary.write_text(result.model_dump_json(), encoding="utf-8")
        shutil.rmtree(folder, ignore_errors=True)
        return result

    def _has_features(self, added: Sequence[Example]) -> bool:
        """Returns whether every cutout has features, and saves those that lack precomputed ones for the user."""
        recipe, before = self.model.recipe, self.cutouts_awaited
        for meme in (cutout(each.meme, recipe.pseudo_labels.cutout, recipe.seed) for each in added):
            try:
                self.model.check(meme)
            except BadInputError:
                assert meme.picture
                with atomic_write(self.out / CUTOUTS / f"{meme.picture.stem}.png") as temporary:
                    meme.picture.pixels().save(temporary, "PNG")
                self.cutouts_awaited += 1
        return self.cutouts_awaited == before

    def _path(self, name: str, suffix: str) -> Path:
        return self.out / f"{self.model.recipe.name}-seed{self.model.recipe.seed}-{name}.{suffix}"


def _examples(rows: Sequence[Row], split: Split) -> list[Example]:
    return [Example(row.meme, bool(row.violates), split) for row in rows]


def _probabilities(model: Model, rows: Sequence[Row]) -> list[float]:
    """Returns uncalibrated probabilities, as the paper's are."""
    scorer = Scorer(model, Calibration(), Thresholds(), version="")
    return [score.raw for score in score_all(scorer, [row.meme for row in rows], "Scoring")]


def _evaluate(probabilities: list[float], rows: Sequence[Row]) -> Evaluation:
    return evaluate(np.array(probabilities), np.array([row.violates for row in rows]))


def _write_csv(path: Path, header: list[str], rows: Sequence[Sequence[object]]) -> None:
    with atomic_write(path) as temporary, temporary.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([header, *(map(as_cell, row) for row in rows)])
