"""Fits either kind of model, and says how it scores memes that it did not learn from."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from memesift.models.fusion.model import Fusion
from memesift.models.kinds import Model
from memesift.models.visualbert.model import VisualBert
from memesift.schema.card import Checkpoint
from memesift.schema.meme import Example, Meme
from memesift.schema.recipes import Recipe
from memesift.scoring.progress import track
from memesift.scoring.wordings import highest_logits
from memesift.training.augment import cutout
from memesift.training.distributed.context import ALONE, DistributedContext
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


def fit_model(model: Model, examples: Sequence[Example], folder: Path, team: DistributedContext = ALONE) -> Fitted:
    """A long fit keeps its checkpoints in `folder`. The rest of `team` must `take_part`."""
    if isinstance(model, VisualBert):
        checkpoints = _fine_tune(model, examples, folder, team)
        holdout = [example for example in examples if example.split == "holdout"]
        memes = [_as_learnt(example, model.recipe) for example in holdout]
        return Fitted(memes, highest_logits(model, memes), np.array([each.hateful for each in holdout]), checkpoints)
    if team.size > 1:
        _cache_features(model, examples, team)
    return _fusion(model, examples)


def take_part(model: Model, examples: Sequence[Example], team: DistributedContext) -> None:
    """A follower's side of `fit_model`."""
    if isinstance(model, VisualBert):
        _fine_tune(model, examples, None, team)
    else:
        _cache_features(model, examples, team)


def _fusion(model: Fusion, examples: Sequence[Example]) -> Fitted:
    train = [example for example in examples if example.split == "train"]
    pairings = extract(model, [_as_learnt(example, model.recipe) for example in train])
    log.info("Training on %d memes", len(train))
    hateful, trusted = np.array([(example.hateful, not example.is_pseudo) for example in train]).T
    logits = fit_head(model, pairings, hateful, group_for_folds([example.meme for example in train], hateful), trusted)
    return Fitted([example.meme for example in train if not example.is_pseudo], logits[trusted], hateful[trusted], [])


def _fine_tune(
    model: VisualBert, examples: Sequence[Example], folder: Path | None, team: DistributedContext
) -> list[Checkpoint]:
    _cache_features(model, examples, team)
    examples = [replace(example, meme=_as_learnt(example, model.recipe)) for example in examples]
    train, holdout = ([example for example in examples if example.split == split] for split in ("train", "holdout"))
    log.info("Training on %d memes, with %d held out", len(train), len(holdout))
    return fit(model, train, holdout, folder, team)


def _cache_features(model: Model, examples: Sequence[Example], team: DistributedContext) -> None:
    """Each process extracts a share. Memes with one picture go to one process, so that it is encoded once."""
    by_picture = defaultdict(list)
    for meme in (_as_learnt(example, model.recipe) for example in examples):
        by_picture[meme.picture.digest if meme.picture else meme.key].append(meme)
    memes = list(chain.from_iterable(team.share(list(by_picture.values()))))
    if team.size > 1:
        log.info("Sharing the work among %d processes. This one has %d memes", team.size, len(memes))
    if isinstance(model, Fusion):
        extract(model, memes)
    else:
        waiting = track(memes, "Extracting features", len(memes))
        while some := list(islice(waiting, _PICTURES_AT_ONCE)):
            model.encoder.encode([view.picture for meme in some for view in model.views(meme) if view.picture])
    team.wait()


def _as_learnt(example: Example, recipe: Recipe) -> Meme:
    return cutout(example.meme, recipe.pseudo_labels.cutout, recipe.seed) if example.is_pseudo else example.meme
