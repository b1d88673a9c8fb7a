"""Checks a version's labelled data, and holds out the part on which the version is calibrated."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from memesift.matching.near_duplicates import are_copies, group_copies, hold_out
from memesift.models.protocol import Model
from memesift.models.registry import is_trainable
from memesift.schema.errors import BadInputError
from memesift.schema.meme import TRAINING_SPLITS, Example
from memesift.schema.policy import word_for_violating
from memesift.training.calibration_only import calibration_examples

log = logging.getLogger(__name__)


def split_examples(train: Sequence[Example], val: Sequence[Example], model: Model, policy: str) -> list[Example]:
    """Returns `train` and then `val`, with as much of `train` marked as held out as the model needs."""
    recipe = model.recipe
    if not is_trainable(recipe):
        _check_both_classes("validation", val, policy)
        examples = [*(replace(each, split="holdout") for each in train), *val]
        calibration_examples(model, examples)  # to refuse unfit data before it is stored
        return examples

    _check_both_classes("training", train, policy)
    _check_both_classes("validation", val, policy)
    if shared := count_validation_copies([*train, *val]):
        log.warning("%d of the %d validation memes have a picture that is also in the training data.", shared, len(val))
    if recipe.holdout_share is None:
        return [*train, *val]

    memes, violates = [example.meme for example in train], np.array([example.violates for example in train])
    held = hold_out(violates, group_copies(memes), recipe.holdout_share, recipe.seed)
    if held is None:
        log.warning("There are too few distinct pictures to hold some out, so only identical memes are kept together.")
        _, same_meme = np.unique([meme.key for meme in memes], return_inverse=True)
        held = hold_out(violates, same_meme, recipe.holdout_share, recipe.seed)
    if held is None:
        raise BadInputError("The training data needs at least two distinct memes of each class.")
    return [replace(each, split="holdout") if out else each for each, out in zip(train, held, strict=True)] + list(val)


def _check_both_classes(name: str, examples: Sequence[Example], policy: str) -> None:
    if len({example.violates for example in examples}) < 2:
        violating = word_for_violating(policy)
        raise BadInputError(
            f"The {name} data needs both {violating} and harmless memes. Check its labels and --positive."
        )


def count_validation_copies(examples: Sequence[Example]) -> int:
    """Counts the validation memes whose picture is also in the training data, as those inflate the figures."""
    val = [example.meme for example in examples if example.split == "val"]
    return int(are_copies(val, of=[example.meme for example in examples if example.split in TRAINING_SPLITS]).sum())
