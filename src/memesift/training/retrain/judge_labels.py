"""Turns the judge's stored answers into pseudo-labels for one retrain run."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from memesift.home import Home
from memesift.judge.guards import addresses_a_judge
from memesift.judge.kept_answers import kept_answers
from memesift.models.registry import is_trainable
from memesift.operations.retrain_data import RetrainData, learnt
from memesift.schema.meme import Example
from memesift.schema.policy import Policy
from memesift.schema.recipes import Recipe
from memesift.schema.retrain import JudgeAccuracy
from memesift.stats.judge_labels import Offered, judge_accuracy, select_answers
from memesift.stats.pseudo_labels import Selected
from memesift.store import judgements
from memesift.training.retrain.stored_readings import read_stored

_MOST = 30_000  # of the newest answers


class JudgeLabels(NamedTuple):
    selected: Selected
    """It has no examples if people's labels have refused the judge."""
    accuracy: JudgeAccuracy | None


def learns_from_a_judge(recipe: Recipe) -> bool:
    """A judge's answers must face the control, which only the method `measured` trains."""
    return is_trainable(recipe) and recipe.pseudo_labels.method == "measured"


def stored_answers(home: Home, policy: Policy) -> list[Offered]:
    """Returns the answers of the judge that the settings name, on the kept memes that no person has labelled."""
    model = home.settings.judge_model
    kept = kept_answers(home.engine, home.memes, model, policy, _MOST) if model else []
    return [
        Offered(meme, said.violates, sender, said.is_partial or addresses_a_judge(meme), said.purpose != "pool")
        for meme, (_, said, sender) in zip(read_stored(home, [each.meme for each in kept]), kept, strict=True)
    ]


def judge_labels(
    home: Home, policy: Policy, recipe: Recipe, offered: Sequence[Offered], data: RetrainData
) -> JudgeLabels:
    """Measures the judge, and selects from its answers.

    The judge is measured on the labels that are trained on, so that the gate's data plays no part in the choice
    between a challenger and its control. With too few of those there is no control, and all labels are used.
    """
    settings = home.settings
    measured_on = learnt(data.examples) if data.can_calibrate(settings.gate_least) else data.examples
    accuracy = _accuracy(home, policy, measured_on)
    if accuracy and accuracy.is_refused:
        return JudgeLabels(Selected([], {}), accuracy)
    reserved = settings.held_back_share if any(data.fixed.lacking(settings.gate_least)) else 0
    return JudgeLabels(select_answers(offered, data.examples, recipe.pseudo_labels.per_sender, reserved), accuracy)


def _accuracy(home: Home, policy: Policy, labelled: Sequence[Example]) -> JudgeAccuracy | None:
    with home.engine.connect() as connection:
        found = judgements.about(connection, str(home.settings.judge_model), policy, [each.meme for each in labelled])
    pairs = {its.meme: (its.violates, each.violates) for its, each in zip(found, labelled, strict=True) if its}
    return judge_accuracy(*np.array(list(pairs.values()), bool).reshape(-1, 2).T)
