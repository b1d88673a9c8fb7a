"""Trains, calibrates and evaluates a model, and writes its files for an archive. `train` and `retrain` both use it."""

import hashlib
import logging
import shutil
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from memesift import __version__
from memesift.home import Home
from memesift.models.protocol import Model, fast_precisions
from memesift.models.registry import is_trainable
from memesift.schema.card import DataFile, ExampleCount, ModelCard
from memesift.schema.meme import Example, LabelSource, Split
from memesift.schema.policy import HATE
from memesift.schema.recipes import Recipe
from memesift.schema.settings import Settings
from memesift.scoring.scorer import Scorer, effective_precision
from memesift.training.calibration import calibrate_model
from memesift.training.distributed.context import ALONE, DistributedContext
from memesift.training.distributed.job_spec import send_job
from memesift.training.evaluate import evaluate_examples
from memesift.training.fidelity import check_precisions, starters_checks
from memesift.training.fit import Fitted, fit_model
from memesift.training.languages import languages_covered
from memesift.training.splitting import count_validation_copies

log = logging.getLogger(__name__)

_ABANDONED_AFTER = 14 * 24 * 3600  # seconds without a checkpoint
_UNNUMBERED = ""
_CALIBRATED_ON_VALIDATION = (
    "It was calibrated on its validation memes, so their accuracy, F1 and ECE may flatter it. Their AUROC does not."
)


class Challenger(NamedTuple):
    model: Model
    examples: list[Example]
    fitted: Fitted
    model_files: Path
    card: ModelCard
    fingerprint: str


def fingerprint(recipe: Recipe, encoder: str, examples: Sequence[Example]) -> str:
    """Returns a hash that is equal for two runs that would train the same model."""
    digest = hashlib.sha256(f"{recipe.model_dump_json()} {encoder}".encode())
    for example in examples:
        as_read = example.meme.reading.as_read if example.meme.reading else ""
        digest.update(f"{example.meme.key}{as_read} {example.violates} {example.split} {example.source}".encode())
    return digest.hexdigest()


@contextmanager
def trained(
    home: Home,
    model: Model,
    examples: Sequence[Example],
    files: list[DataFile],
    parent: str | None = None,
    distributed: DistributedContext = ALONE,
    policy: str = HATE,
    revision: int = 1,
) -> Iterator[Challenger]:
    """Yields the trained model. Its checkpoints are kept if the block fails, so that the same call resumes."""
    run = fingerprint(model.recipe, model.encoder.identity, examples)
    _delete_abandoned_runs(home.runs)
    with home.lock(f"run-{run[:16]}", busy="The same training is already running in this home."):
        folder = home.runs / run[:16]
        while True:
            send_job(distributed, model, examples)
            fitted = fit_model(model, examples, folder / model.engine.precision, distributed)
            served, card = _calibrate_and_evaluate(model, fitted, examples, files, parent, policy, home.settings)
            card = card.model_copy(update={"revision": revision})
            if not _fell_back(model, served):
                break
            log.info("It learnt in %s, which fails, so it learns again in %s.", card.learnt_in, served.engine.precision)
            model = served.untrained_copy()
        shutil.rmtree(folder / "model", ignore_errors=True)
        (folder / "model").mkdir(parents=True)
        model.save(folder / "model")
        if not model.recipe.reads_precomputed_features:  # which cannot score a new picture
            Scorer.of(served, card, home.settings).probes(card.fidelity).write(folder / "model")
        yield Challenger(served, list(examples), fitted, folder / "model", card, run)
        shutil.rmtree(folder)


def _fell_back(learnt: Model, served: Model) -> bool:
    """Returns whether the precision that the model was trained in has failed its check against fp32."""
    place = [*learnt.FASTEST_FIRST, "fp32"].index
    slower = place(served.engine.precision) > place(learnt.engine.precision)
    return slower and not learnt.recipe.reads_precomputed_features


def _calibrate_and_evaluate(
    model: Model,
    fitted: Fitted,
    examples: Sequence[Example],
    files: list[DataFile],
    parent: str | None,
    policy: str,
    settings: Settings,
) -> tuple[Model, ModelCard]:
    """Calibrates and evaluates the model. Returns it in the precision that it will serve in, and its card."""
    calibration, thresholds, held_out, counts, caveats = calibrate_model(model, fitted, examples, settings.gate_least)
    scorer = Scorer(model, calibration, thresholds, _UNNUMBERED)
    fidelity = {}
    if starters_checks(model, policy, settings) is None:
        fidelity = check_precisions(scorer, examples, fast_precisions(model, settings.precision))
        scorer = scorer.at(effective_precision(model, fidelity, settings))

    # A classifier's note says what becomes of a meme that it cannot judge, which holds only under `hate`.
    notes = model.notes if policy == HATE or is_trainable(model.recipe) else []
    return scorer.model, ModelCard(
        version=_UNNUMBERED,
        policy=policy,
        parent=parent,
        created=datetime.now(UTC),
        memesift=__version__,
        recipe=model.recipe,
        preprocessing=model.preprocessing,
        encoder=model.encoder.identity,
        downloads=model.downloads,
        calibration=calibration,
        thresholds=thresholds,
        held_out=held_out,
        held_out_scores=counts,
        files=files,
        counts=count_examples(examples),
        checkpoints=fitted.checkpoints,
        validation=evaluate_examples(scorer, validation_examples(examples)),
        validation_copies=count_validation_copies(examples),
        learnt_in=model.engine.precision,
        fidelity=fidelity,
        languages=languages_covered(model.pretrained_languages, examples if is_trainable(model.recipe) else []),
        notes=notes + caveats + _notes_on_the_data(model.recipe, examples),
    )


def validation_examples(examples: Sequence[Example]) -> list[Example]:
    """Returns the fixed validation set, with the held-back labels if it lacks a class."""
    val = [example for example in examples if example.split == "val"]
    if len({example.violates for example in val}) < 2:
        val += [example for example in examples if example.split == "held_back"]
    return val


def _notes_on_the_data(recipe: Recipe, examples: Sequence[Example]) -> list[str]:
    if not is_trainable(recipe):
        return [_CALIBRATED_ON_VALIDATION] if all(each.split == "val" for each in examples) else []
    if recipe.builds_on_the_starter:
        return []
    notes, taught = [], [example for example in examples if example.split == "train" and not example.is_pseudo]
    for part in ("picture", "text"):
        if len({example.violates for example in taught if getattr(example.meme, part)}) < 2:
            notes.append(
                f"It did not learn from {part}s of both classes, so its score for a {part} alone means nothing."
            )
            log.warning(notes[-1])
    return notes


def count_examples(examples: Sequence[Example]) -> list[ExampleCount]:
    labels: dict[tuple[Split, LabelSource], list[bool]] = defaultdict(list)
    for example in examples:
        labels[example.split, example.source].append(example.violates)
    return [
        ExampleCount(split=split, source=source, memes=len(violates), hateful=sum(violates))
        for (split, source), violates in sorted(labels.items())
    ]


def _delete_abandoned_runs(runs: Path) -> None:
    for folder in runs.glob("*"):
        if time.time() - max(each.stat().st_mtime for each in [folder, *folder.glob("*/")]) > _ABANDONED_AFTER:
            shutil.rmtree(folder, ignore_errors=True)
