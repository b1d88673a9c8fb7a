"""From examples to a calibrated, evaluated model that is ready to be archived. `train` and `retrain` share this."""

import hashlib
import logging
import shutil
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import numpy as np

from memesift import __version__
from memesift.decisions.calibration import calibrate, fit_calibration
from memesift.decisions.metrics import evaluate
from memesift.decisions.thresholds import choose_thresholds
from memesift.models.visualbert import VisualBert
from memesift.schema.card import DataFile, ExampleCount, ModelCard
from memesift.schema.meme import PREPROCESSING, Example, LabelSource, Split
from memesift.schema.recipe import Recipe
from memesift.scoring.progress import track
from memesift.scoring.scorer import Scorer
from memesift.store.home import Home
from memesift.training.augment import cutout
from memesift.training.datasets import count_validation_copies
from memesift.training.fit import fit

log = logging.getLogger(__name__)

_ABANDONED_AFTER = 14 * 24 * 3600  # seconds without a checkpoint
_UNNUMBERED = ""


class Challenger(NamedTuple):
    model_files: Path
    card: ModelCard
    fingerprint: str


def fingerprint(recipe: Recipe, encoder: str, examples: Sequence[Example]) -> str:
    """Equal for two runs that would train the same model."""
    digest = hashlib.sha256(f"{recipe.model_dump_json()} {encoder}".encode())
    for example in examples:
        digest.update(f"{example.meme.key} {example.hateful} {example.split} {example.source}".encode())
    return digest.hexdigest()


@contextmanager
def trained(
    home: Home, model: VisualBert, examples: Sequence[Example], files: list[DataFile], parent: str | None = None
) -> Iterator[Challenger]:
    """The run's checkpoints last until the block ends well, so the same call resumes after any failure."""
    run = fingerprint(model.recipe, model.encoder.identity, examples)
    _delete_abandoned_runs(home)
    with home.lock(f"run-{run[:16]}", busy="The same training is already running in this home."):
        folder = home.runs / run[:16]
        card = _train(model, examples, folder, files, parent)
        shutil.rmtree(folder / "model", ignore_errors=True)
        (folder / "model").mkdir()
        model.save(folder / "model")
        yield Challenger(folder / "model", card, run)
        shutil.rmtree(folder)


def _train(
    model: VisualBert, examples: Sequence[Example], folder: Path, files: list[DataFile], parent: str | None
) -> ModelCard:
    recipe = model.recipe
    splits: dict[Split, list[Example]] = defaultdict(list)
    for example in track(examples, "Extracting features", len(examples)):
        if example.source != "dataset":
            example = replace(example, meme=cutout(example.meme, recipe.pseudo_labels.cutout, recipe.seed))
        model.features(example.meme)
        splits[example.split].append(example)
    log.info("Training on %d memes, with %d held out", len(splits["train"]), len(splits["holdout"]))
    checkpoints = fit(model, splits["train"], splits["holdout"], folder)

    logits = model.logits([example.meme for example in splits["holdout"]])
    hateful = np.array([example.hateful for example in splits["holdout"]])
    calibration = fit_calibration(logits, hateful)
    thresholds = choose_thresholds(calibrate(logits, calibration), hateful, recipe.decisions)
    if thresholds.block is None:
        log.info(
            "The held-out memes cannot show a precision of %g at a base rate of %g, so this version blocks nothing.",
            recipe.decisions.block_precision,
            recipe.decisions.base_rate,
        )

    scores = Scorer(model, calibration, thresholds, _UNNUMBERED).score([example.meme for example in splits["val"]])
    return ModelCard(
        version=_UNNUMBERED,
        parent=parent,
        created=datetime.now(UTC),
        memesift=__version__,
        recipe=recipe,
        preprocessing=PREPROCESSING,
        encoder=model.encoder.identity,
        calibration=calibration,
        thresholds=thresholds,
        files=files,
        counts=_counts(examples),
        checkpoints=checkpoints,
        validation_copies=count_validation_copies(examples),
        validation=evaluate(np.array([s.calibrated for s in scores]), np.array([e.hateful for e in splits["val"]])),
    )


def _counts(examples: Sequence[Example]) -> list[ExampleCount]:
    labels: dict[tuple[Split, LabelSource], list[bool]] = defaultdict(list)
    for example in examples:
        labels[example.split, example.source].append(example.hateful)
    return [
        ExampleCount(split=split, source=source, memes=len(hateful), hateful=sum(hateful))
        for (split, source), hateful in sorted(labels.items())
    ]


def _delete_abandoned_runs(home: Home) -> None:
    for folder in home.runs.glob("*"):
        if time.time() - folder.stat().st_mtime > _ABANDONED_AFTER:
            shutil.rmtree(folder, ignore_errors=True)
