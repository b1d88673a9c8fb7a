"""Fits and checks a version's early exits, by comparing estimates with its full logits. Fitting needs no labels."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain, islice, zip_longest

import numpy as np

from memesift.models.protocol import Estimate, Model
from memesift.schema.card import Calibration, Thresholds
from memesift.schema.early_exit import SHORTCUTS, EarlyExit, EarlyExits
from memesift.schema.meme import Example, Meme
from memesift.schema.policy import HATE
from memesift.schema.settings import Settings
from memesift.scoring.progress import track
from memesift.scoring.scorer import Scorer
from memesift.stats.calibration import uncalibrate
from memesift.stats.early_exit import LEAST_MEMES, Estimates, auroc_change, fit_exits, passes, stop_early
from memesift.stats.thresholds import lowest_threshold
from memesift.training.challenger import Challenger, validation_examples
from memesift.training.evaluate import evaluate_examples

log = logging.getLogger(__name__)

_CHECKED_ON = 500  # memes
_AT_ONCE = 256


def with_early_exits(challenger: Challenger, settings: Settings, traffic: Iterable[Meme] = ()) -> Challenger:
    """Returns the challenger with its shortcuts checked, on memes that it has not learnt and on traffic."""
    card, model = challenger.card, challenger.model
    # Training memes come last, as the full model has memorised them and its estimates have not. Sorting by key makes
    # each retrain choose mostly the same memes as the one before, whose features are cached.
    examples = sorted(challenger.examples, key=lambda each: each.meme.key)
    unseen = [each for each in examples if each.split != "train" and not each.is_pseudo]
    in_turn = chain.from_iterable(zip_longest((each.meme for each in unseen), traffic))
    in_order = chain(filter(None, in_turn), (each.meme for each in examples))
    memes = list({meme.key: meme for meme in in_order}.values())[:_CHECKED_ON]
    if not (settings.early_exit and model.estimators) or len(memes) < LEAST_MEMES:
        return challenger
    checked = check_early_exits(model, card.calibration, card.thresholds, memes, unseen)
    return serving_with(challenger, checked, settings)


def serving_with(challenger: Challenger, checked: EarlyExits, settings: Settings) -> Challenger:
    """Puts the checks on the card, and measures the validation figures again on the scores that will be served."""
    card = challenger.card.model_copy(update={"early_exits": checked})
    if card.policy == HATE and (served := Scorer.of(challenger.model, card, settings)).shortcut:
        card.validation = evaluate_examples(served, validation_examples(challenger.examples))
    return challenger._replace(card=card)


def check_early_exits(
    model: Model,
    calibration: Calibration,
    thresholds: Thresholds,
    memes: Sequence[Meme],
    labelled: Iterable[Example] = (),
) -> EarlyExits:
    """Fits and checks each shortcut that the model has. Only the `labelled` memes count towards the AUROC."""
    labels = {each.meme.key: float(each.violates) for each in labelled}
    violates = np.array([labels.get(meme.key, np.nan) for meme in memes])
    given = [meme.wordings[0] for meme in memes]
    whole = [each for each in given if each.picture and each.text]
    # A part alone needs no more encoding, and gives the exits for the posts that have only that part.
    cases = [*given, *(Meme(each.picture, "", "") for each in whole), *(replace(each, picture=None) for each in whole)]
    full = np.concatenate([model.logits(some) for some in _in_batches(cases)])
    threshold, checked = lowest_threshold(thresholds), EarlyExits()
    cut = uncalibrate(threshold, calibration)
    for shortcut, names in SHORTCUTS.items():
        if estimates := {name: _estimates(model.estimators[name], cases) for name in names if name in model.estimators}:
            exits = fit_exits(estimates, full, cut)
            early, exact = stop_early(exits, estimates, cut)[: len(given)], full[: len(given)]
            stopped, flagged, change = ~np.isnan(early), exact >= cut, auroc_change(early, exact, violates)
            checked[shortcut] = EarlyExit(
                exits=exits,
                threshold=threshold,
                n=len(given),
                flagged=flagged.sum(),
                missed=(flagged & stopped).sum(),
                stopped=stopped.sum(),
                auroc_change=change,
                passed=passes(shortcut, stopped, flagged, change),
            )
            log.info("With the shortcut %s, %s", shortcut, checked[shortcut])
    return checked


def _estimates(estimate: Estimate, memes: Sequence[Meme]) -> Estimates:
    batches = [estimate.logits(some) for some in _in_batches(memes)]
    return {parts: np.concatenate([batch[parts] for batch in batches]) for parts in batches[0]}


def _in_batches(memes: Sequence[Meme]) -> Iterable[list[Meme]]:
    waiting = track(memes, "Checking the early exit", len(memes))
    while some := list(islice(waiting, _AT_ONCE)):
        yield some
