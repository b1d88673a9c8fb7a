"""Fits a model with the trainer that its kind names in the registry."""

import logging
from collections import defaultdict
from collections.abc import Mapping, Sequence
from importlib import import_module
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from memesift.models.protocol import Model
from memesift.models.registry import KINDS
from memesift.schema.card import Checkpoint
from memesift.schema.meme import Example, Meme
from memesift.schema.recipes import Recipe
from memesift.training.augment import training_meme
from memesift.training.distributed.context import ALONE, DistributedContext

log = logging.getLogger(__name__)

_CALIBRATION_ONLY = "memesift.training.calibration_only"


class Fitted(NamedTuple):
    """Labelled memes with their held-out logits, on which the calibration and the thresholds are set."""

    memes: list[Meme]
    """None of them is pseudo-labelled."""
    logits: NDArray[np.float64]
    violates: NDArray[np.bool_]
    checkpoints: list[Checkpoint]
    pseudo_logits: Mapping[str, float] = {}
    """The held-out logits of the pseudo-labelled memes, by key, if the trainer has them."""


class Trainer(Protocol):
    """The two functions of a module that trains one kind of model."""

    def fit(self, model: Any, examples: Sequence[Example], folder: Path, distributed: DistributedContext) -> Fitted:
        """Trains the model in place, in the first process. A long run keeps its checkpoints in `folder`."""

    def take_part(self, model: Any, examples: Sequence[Example], distributed: DistributedContext) -> None:
        """Does one process's share of `fit`. Under a launcher, it runs in every process but the first."""


def fit_model(
    model: Model, examples: Sequence[Example], folder: Path, distributed: DistributedContext = ALONE
) -> Fitted:
    return _trainer(model).fit(model, examples, folder, distributed)


def take_part(model: Model, examples: Sequence[Example], distributed: DistributedContext) -> None:
    _trainer(model).take_part(model, examples, distributed)


def memes_to_encode(examples: Sequence[Example], recipe: Recipe, distributed: DistributedContext) -> list[Meme]:
    """Returns this process's share of the memes. Those with the same picture stay together, so it is encoded once."""
    by_picture = defaultdict(list)
    for meme in (training_meme(example, recipe) for example in examples):
        by_picture[meme.picture.digest if meme.picture else meme.key].append(meme)
    memes = list(chain.from_iterable(distributed.share(list(by_picture.values()))))
    if distributed.size > 1:
        log.info("Sharing the work among %d processes. This one has %d memes", distributed.size, len(memes))
    return memes


def _trainer(model: Model) -> Trainer:
    return import_module(KINDS[model.recipe.model].trainer or _CALIBRATION_ONLY)
