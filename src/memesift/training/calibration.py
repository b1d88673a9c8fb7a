"""Sets a trained model's calibration and thresholds, on people's labels only."""

import logging
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from memesift.models.protocol import Model
from memesift.schema.card import UNMEASURED, Calibration, Evaluation, ScoreCounts, Thresholds
from memesift.schema.meme import TRAINING_SPLITS, Example
from memesift.scoring.wordings import Wordings
from memesift.stats.calibration import calibrate, fit_calibration
from memesift.stats.metrics import evaluate
from memesift.stats.thresholds import choose_thresholds, count_scores
from memesift.training.fit import Fitted

log = logging.getLogger(__name__)

_UNCALIBRATED = "Too few of people's labels could calibrate it, so it can send a post to review and never blocks one."
_ON_THE_GATES_LABELS = (
    "It was calibrated on the labels that the gate used, so their accuracy, F1 and ECE may flatter it. "
    "Their AUROC does not."
)


class Calibrated(NamedTuple):
    calibration: Calibration
    thresholds: Thresholds
    held_out: Evaluation
    counts: ScoreCounts
    notes: list[str]


def calibrate_model(model: Model, fitted: Fitted, examples: Sequence[Example], least: int) -> Calibrated:
    """Calibrates on the held-out scores of the labels that the model was trained on.

    A model that a judge has taught may have fewer than `least` of those in a class. The labels that it was not trained
    on are then used too, and if all of them are too few, it is left uncalibrated.
    """
    logits, violates, notes = fitted.logits, fitted.violates, []

    def are_too_few() -> bool:
        return bool(min(violates.sum(), (~violates).sum()) < least)

    if are_too_few() and any(each.source == "judge" for each in examples):
        unseen = [each for each in examples if each.split not in TRAINING_SPLITS]
        violates = np.append(violates, np.array([each.violates for each in unseen], bool))
        if are_too_few():
            no_scores = ScoreCounts(hateful=[], harmless=[])
            return Calibrated(Calibration(), Thresholds(), UNMEASURED, no_scores, [_UNCALIBRATED])
        logits = np.append(logits, Wordings.of([each.meme for each in unseen]).max_logits(model))
        notes = [_ON_THE_GATES_LABELS]

    calibration = fit_calibration(logits, violates)
    held_out = calibrate(logits, calibration)
    counts, targets = count_scores(held_out, violates), model.recipe.decisions
    thresholds = choose_thresholds(counts, targets)
    if thresholds.block is None:
        log.info(
            "The held-out memes cannot show a precision of %g at a base rate of %g, so this version blocks nothing.",
            targets.block_precision,
            targets.base_rate,
        )
    return Calibrated(calibration, thresholds, evaluate(held_out, violates), counts, notes)
