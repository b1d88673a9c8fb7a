"""The trainer of VisualBERT. It caches every picture's regions, and then runs the training loop."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np

from memesift.models.visualbert.model import VisualBert
from memesift.schema.card import Checkpoint
from memesift.schema.meme import Example
from memesift.scoring.progress import track
from memesift.scoring.wordings import Wordings
from memesift.training.augment import training_meme
from memesift.training.distributed.context import DistributedContext
from memesift.training.fit import Fitted, memes_to_encode
from memesift.training.visualbert import fit as loop

log = logging.getLogger(__name__)

_AT_ONCE = 16  # memes


def fit(model: VisualBert, examples: Sequence[Example], folder: Path, distributed: DistributedContext) -> Fitted:
    checkpoints = _fine_tune(model, examples, folder, distributed)
    holdout = [example for example in examples if example.split == "holdout"]
    memes = [training_meme(example, model.recipe) for example in holdout]
    logits = Wordings.of(memes).max_logits(model)
    return Fitted(memes, logits, np.array([each.violates for each in holdout]), checkpoints)


def take_part(model: VisualBert, examples: Sequence[Example], distributed: DistributedContext) -> None:
    _fine_tune(model, examples, None, distributed)


def _fine_tune(
    model: VisualBert, examples: Sequence[Example], folder: Path | None, distributed: DistributedContext
) -> list[Checkpoint]:
    memes = memes_to_encode(examples, model.recipe, distributed)
    waiting = track(memes, "Extracting features", len(memes))
    while some := list(islice(waiting, _AT_ONCE)):
        model.encoder.encode([view.picture for meme in some for view in model.views(meme) if view.picture])
    distributed.wait()

    examples = [replace(example, meme=training_meme(example, model.recipe)) for example in examples]
    train, holdout = ([example for example in examples if example.split == split] for split in ("train", "holdout"))
    log.info("Training on %d memes, with %d held out", len(train), len(holdout))
    return loop.fit(model, train, holdout, folder, distributed)
