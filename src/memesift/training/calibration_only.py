"""The trainer of a model that was trained elsewhere. It only scores the memes on which the model is calibrated."""

import logging
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import numpy as np

from memesift.models.protocol import Model
from memesift.schema.errors import BadInputError
from memesift.schema.meme import Example
from memesift.scoring.progress import track
from memesift.scoring.wordings import Wordings
from memesift.stats.metrics import auroc
from memesift.training.distributed.context import DistributedContext
from memesift.training.fit import Fitted

log = logging.getLogger(__name__)

_AT_ONCE = 64  # memes


def fit(model: Model, examples: Sequence[Example], folder: Path, distributed: DistributedContext) -> Fitted:
    chosen = calibration_examples(model, examples)
    memes, violates = [each.meme for each in chosen], np.array([each.violates for each in chosen])
    waiting, batches = track(memes, "Calibrating", len(memes)), []
    while some := list(islice(waiting, _AT_ONCE)):
        batches.append(Wordings.of(some).max_logits(model))
    logits = np.concatenate(batches)
    if auroc(logits, violates) < 0.5:
        log.warning("It scores the harmless memes higher than the others. Check the recipe's labels and yours.")
    return Fitted(memes, logits, violates, [])


def take_part(model: Model, examples: Sequence[Example], distributed: DistributedContext) -> None:
    """Does nothing, as the first process scores all the memes."""


def calibration_examples(model: Model, examples: Sequence[Example]) -> list[Example]:
    """Returns the held-out examples that the model can judge, or the validation ones if none are held out."""
    given = [each for each in examples if each.split == "holdout"] or examples
    chosen = [each for each in given if model.can_judge(each.meme)]
    if len({each.violates for each in chosen}) < 2:
        raise BadInputError(
            f"Calibration needs memes of both classes that the model can judge. It can judge {len(chosen)} "
            f"of the {len(given)}, and {sum(each.violates for each in chosen)} of those are positive. "
            + " ".join(model.notes)
        )
    return chosen
