"""Fits either kind of model, and says how it scores memes that it did not learn from."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from memesift.models.fusion.model import Fusion
from memesift.models.kinds import Model
from memesift.models.visualbert import VisualBert
from memesift.schema.card import Checkpoint
from memesift.schema.meme import Example, Meme
from memesift.schema.recipes import Recipe
from memesift.scoring.progress import track
from memesift.training.augment import cutout
from memesift.training.fusion.fit import extract, fit_head, group_for_folds
from memesift.training.visualbert.fit import fit

log = logging.getLogger(__name__)

_PICTURES_AT_ONCE = 16


class Fitted(NamedTuple):
    memes: list[Meme]
    """Held out, and never pseudo-labelled."""
    logits: NDArray[np.float64]
    hateful: NDArray[np.bool_]
    checkpoints: list[Checkpoint]


def fit_model(model: Model, examples: Sequence[Example], folder: Path) -> Fitted:
    """A long fit keeps its checkpoints in `folder`."""
    return _fusion(model, examples) if isinstance(model, Fusion) else _visualbert(model, examples, folder)


def _fusion(model: Fusion, examples: Sequence[Example]) -> Fitted:
    train = [example for example in examples if example.split == "train"]
    pairings = extract(model, [_as_learnt(example, model.recipe) for example in train])
    log.info("Training on %d memes", len(train))
    hateful, trusted = np.array([(example.hateful, not example.is_pseudo) for example in train]).T
    logits = fit_head(model, pairings, hateful, group_for_folds([example.meme for example in train], hateful), trusted)
    return Fitted([example.meme for example in train if not example.is_pseudo], logits[trusted], hateful[trusted], [])


def _visualbert(model: VisualBert, examples: Sequence[Example], folder: Path) -> Fitted:
    examples = [replace(example, meme=_as_learnt(example, model.recipe)) for example in examples]
    pictures = [example.meme.picture for example in examples if example.meme.picture]
    waiting = track(pictures, "Extracting features", len(pictures))
    while some := list(islice(waiting, _PICTURES_AT_ONCE)):
        model.encoder.encode(some)
    train, holdout = ([example for example in examples if example.split == split] for split in ("train", "holdout"))
    log.info("Training on %d memes, with %d held out", len(train), len(holdout))
    checkpoints = fit(model, train, holdout, folder)
    memes = [example.meme for example in holdout]
    return Fitted(memes, model.logits(memes), np.array([example.hateful for example in holdout]), checkpoints)


def _as_learnt(example: Example, recipe: Recipe) -> Meme:
    return cutout(example.meme, recipe.pseudo_labels.cutout, recipe.seed) if example.is_pseudo else example.meme
