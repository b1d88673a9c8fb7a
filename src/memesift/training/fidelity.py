"""Finds the fastest precision in which a new model's answers match those in fp32."""

import logging
from collections.abc import Sequence

import numpy as np

from memesift.models.protocol import Model
from memesift.registry.archive import read_card
from memesift.registry.starter import starter_folder
from memesift.schema.card import Fidelity, Precision
from memesift.schema.errors import ModelError
from memesift.schema.meme import Example
from memesift.schema.policy import HATE
from memesift.schema.settings import Settings
from memesift.scoring.scorer import Scorer
from memesift.stats.fidelity import fidelity
from memesift.training.evaluate import score_all

log = logging.getLogger(__name__)

_CHECKED_ON, _FEW = 400, 100  # memes


def starters_checks(model: Model, policy: str, settings: Settings) -> dict[Precision, Fidelity] | None:
    """Returns the starter's checks if this model takes its precision from them, and None if it needs its own.

    A policy other than `hate` that has the starter's encoder scores in the starter's precision, so that a worker
    encodes a post once for all such policies.
    """
    if policy == HATE or not (folder := starter_folder(settings.starter)):
        return None
    starter = read_card(folder)
    return starter.fidelity if starter.encoder == model.encoder.identity else None


def check_precisions(
    scorer: Scorer, examples: Sequence[Example], precisions: Sequence[Precision], *, every: bool = False
) -> dict[Precision, Fidelity]:
    """Compares each precision with fp32, in order. It stops at the first that passes, unless `every` is set."""
    # Training memes score further from the thresholds, so they come last. Sorting by key makes each retrain choose
    # mostly the same memes as the one before, whose features are cached.
    labelled = {each.meme.key: each for each in examples if not each.is_pseudo}
    chosen = sorted(labelled.values(), key=lambda each: (each.split == "train", each.meme.key))[:_CHECKED_ON]
    violates, found = np.array([each.violates for each in chosen]), {}
    if len(chosen) < _FEW and (judged := [each for each in examples if each.source == "judge"]):
        chosen = [*chosen, *judged][:_CHECKED_ON]
        violates = np.zeros(len(chosen), bool)  # so that only scores are compared, and no AUROC

    def scores(precision: Precision) -> np.ndarray:
        found = score_all(scorer.at(precision), [each.meme for each in chosen], f"Checking {precision}")
        return np.array([score.calibrated for score in found])

    exact = scores("fp32") if precisions else np.empty(0)
    for precision in precisions:
        try:
            found[precision] = checked = fidelity(exact, scores(precision), violates, scorer.thresholds)
        except ModelError as error:  # it overflowed
            log.warning("It cannot score in %s. %s", precision, error)
            continue
        checked.emulated = scorer.model.at(precision).engine.emulates
        log.info("In %s, %s", precision, checked)
        if checked.passed and not every:
            break
    return found
