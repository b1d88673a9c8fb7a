"""Fits the head in closed form, and cross-validates it in the same step."""

import logging
from collections.abc import Sequence
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from memesift.matching.near_duplicates import group_copies
from memesift.models.cache import Features
from memesift.models.fusion.head import Head
from memesift.models.fusion.landmarks import Landmarks
from memesift.models.fusion.model import Fusion
from memesift.models.fusion.pairing import PARTS, Pairing, Parts, having
from memesift.models.fusion.recipe import FusionRecipe
from memesift.models.max_pooling import max_pool
from memesift.schema.meme import Example, Meme
from memesift.scoring.progress import track
from memesift.stats.logistic import fit_logistic
from memesift.stats.metrics import too_few
from memesift.stats.ridge import fit_ridge
from memesift.training.augment import training_meme
from memesift.training.distributed.context import DistributedContext
from memesift.training.fit import Fitted, memes_to_encode

log = logging.getLogger(__name__)

_AT_ONCE = 64
_FEW_GROUPS = 5
# The priors on a mix's weights: the starter, the experts on picture, text and both, and a bias. A few labels cannot
# tell which to trust, so each weight is pulled towards its usual value, as hard as its firmness says.
_USUAL = np.array([0.7, 4.0, 2.0, 3.0, 0.0])
_FIRMNESS = np.array([4.0, 1.0, 1.0, 1.0, 0.1])
# The starter's usual weight and firmness for a text alone, on which it has learnt far more than a few memes teach.
_ON_A_BARE_TEXT = (1.0, 100.0)
_STARTER_ALONE = np.array([1.0, 0.0, 0.0, 0.0, 0.0])


class _Rows(NamedTuple):
    """The training data, with one row for each pairing."""

    pairings: list[Pairing]
    violates: NDArray[np.bool_]
    groups: NDArray[np.int64]
    trusted: NDArray[np.bool_]
    shares: NDArray[np.float64]
    """The rows' weights. Those of one meme add up to 1, or to less if it is pseudo-labelled."""


def fit(model: Fusion, examples: Sequence[Example], folder: Path, distributed: DistributedContext) -> Fitted:
    if distributed.size > 1:
        take_part(model, examples, distributed)
    train = [example for example in examples if example.split == "train"]
    pairings = extract(model, [training_meme(example, model.recipe) for example in train])
    log.info("Training on %d memes", len(train))
    violates, trusted = np.array([(example.violates, not example.is_pseudo) for example in train]).T
    groups = group_for_folds([example.meme for example in train], violates)
    judged = np.array([example.source == "judge" for example in train])
    mixed_on = trusted | judged if too_few(violates[trusted]) else trusted
    logits = fit_head(model, pairings, violates, groups, trusted, mixed_on)
    memes = [example.meme for example in train if not example.is_pseudo]
    pseudo_logits = {each.meme.key: logit for each, logit in zip(train, logits, strict=True) if each.is_pseudo}
    return Fitted(memes, logits[trusted], violates[trusted], [], pseudo_logits)


def take_part(model: Fusion, examples: Sequence[Example], distributed: DistributedContext) -> None:
    """Caches this process's share of the features. The first process fits the head alone."""
    extract(model, memes_to_encode(examples, model.recipe, distributed))
    distributed.wait()


def extract(model: Fusion, memes: Sequence[Meme]) -> list[list[Pairing]]:
    """Returns each meme's pairings, of all its wordings."""
    waiting, pairings = track(memes, "Extracting features", len(memes)), []
    while some := list(islice(waiting, _AT_ONCE)):
        found = iter(model.encoder.pairings([wording for meme in some for wording in meme.wordings]))
        pairings += [list(chain.from_iterable(islice(found, len(meme.wordings)))) for meme in some]
    return pairings


def group_for_folds(memes: Sequence[Meme], violates: NDArray[np.bool_]) -> NDArray[np.int64]:
    """Returns a group for each meme. Copies of a picture share one, unless that leaves a class with too few groups."""
    groups = group_copies(memes)
    if min(len(set(groups[violates])), len(set(groups[~violates]))) >= _FEW_GROUPS:
        return groups
    return np.unique([meme.key for meme in memes], return_inverse=True)[1]


def fit_head(
    model: Fusion,
    memes: Sequence[Sequence[Pairing]],
    violates: NDArray[np.bool_],
    groups: NDArray[np.int64],
    trusted: NDArray[np.bool_],
    mixed_on: NDArray[np.bool_] | None = None,
) -> NDArray[np.float64]:
    """Fits `model.head`. Returns each meme's logit from experts that were fitted without its group.

    The experts are fitted on all the memes. The mixes are fitted on `mixed_on`, by default the `trusted` ones.
    """
    lengths = np.array([len(each) for each in memes])
    owners = np.repeat(np.arange(len(memes)), lengths)
    shares = np.where(trusted, 1, model.recipe.pseudo_labels.weight) / lengths
    rows = _Rows(list(chain.from_iterable(memes)), violates[owners], groups[owners], trusted[owners], shares[owners])
    landmarks, experts, expert_outputs = _fit_experts(rows, model.recipe)
    rows = rows if mixed_on is None else rows._replace(trusted=mixed_on[owners])
    fitted = {parts: mix for parts in PARTS if (mix := _fit_mix(model, rows, expert_outputs, parts)) is not None}
    fallback = {"picture": _STARTER_ALONE, "text": _STARTER_ALONE, "both": np.mean([*fitted.values()], axis=0)}
    mixes = {parts: fitted.get(parts, fallback[parts]) for parts in PARTS}
    model.head = Head(landmarks, experts, mixes)
    return max_pool(
        model.head.mixed(rows.pairings, model.prior_logits(rows.pairings), expert_outputs), lengths.tolist()
    )


def _fit_experts(rows: _Rows, recipe: FusionRecipe) -> tuple[Landmarks, dict[Parts, Features], NDArray[np.float64]]:
    """Returns the landmarks, the experts, and each expert's held-out output for each row, or 0 if it lacks a part."""
    shuffled = np.random.default_rng(recipe.seed).permutation(len(rows.pairings))
    chosen = shuffled[np.argsort(~rows.trusted[shuffled], kind="stable")][: recipe.head.landmarks]
    landmarks = Landmarks.among(rows.pairings, [rows.pairings[row] for row in chosen], recipe.head)
    experts, expert_outputs = {}, np.zeros((len(rows.pairings), len(PARTS)))
    for parts, kernel in landmarks.likeness(rows.pairings).items():
        if its := having(parts, rows.pairings):
            shares = rows.shares[its].astype(np.float32)
            targets = (rows.violates[its] - np.average(rows.violates[its], weights=shares)).astype(np.float32)
            fitted = fit_ridge(kernel[its], kernel[chosen], targets, shares, rows.groups[its], recipe.head.penalty)
            experts[parts], expert_outputs[its, PARTS.index(parts)] = fitted
    return landmarks, experts, expert_outputs


def _fit_mix(
    model: Fusion, rows: _Rows, expert_outputs: NDArray[np.float64], parts: Parts
) -> NDArray[np.float64] | None:
    """Fits the mix for these parts, or returns None without both classes. A meme's other parts are dropped."""
    its = [row for row in having(parts, rows.pairings) if rows.trusted[row]]
    if len(set(rows.violates[its])) < 2:
        return None
    used = np.array([True, *(parts in (expert, "both") for expert in PARTS), True])
    prior = model.prior_logits([rows.pairings[row].only(parts) for row in its])
    evidence, mix = np.column_stack([prior, expert_outputs[its]])[:, used[:-1]], np.zeros(len(used))
    usual, firmness = _USUAL[used], _FIRMNESS[used]
    if parts == "text" and not model.recipe.rule:
        usual[0], firmness[0] = _ON_A_BARE_TEXT
    mix[used] = fit_logistic(evidence, rows.violates[its], rows.shares[its], usual, firmness)
    return mix
