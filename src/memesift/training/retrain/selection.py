"""Scores the unlabelled memes, and selects pseudo-labels and review tasks from them."""

from collections.abc import Sequence
from itertools import chain, zip_longest
from typing import NamedTuple

import numpy as np

from memesift.matching.near_duplicates import group_copies
from memesift.models.protocol import Model
from memesift.models.registry import is_trainable
from memesift.models.similarity import embeddings, unit
from memesift.review.workflow import Reviews
from memesift.schema.card import ModelCard
from memesift.schema.meme import Example, LabelSource, Meme
from memesift.schema.settings import Settings
from memesift.scoring.scorer import Scorer
from memesift.stats.familiarity import Familiarity, Vectors, familiarity
from memesift.stats.pseudo_labels import Prediction, Selected, measured_thresholds, select
from memesift.stats.review_sampling import choose_informative
from memesift.stats.thresholds import effective_targets
from memesift.training.evaluate import score_all

_COMPARED_WITH = 4096  # the most training memes that an unlabelled one is compared with
_LESSONS, _PSEUDO_LABELS_ASKED = 200, 50


class Unlabelled(NamedTuple):
    meme: Meme
    source: LabelSource
    sender: str | None = None


class ScoredUnlabelled:
    def __init__(self, scorer: Scorer, unlabelled: Sequence[Unlabelled], labelled: Sequence[Example]) -> None:
        memes, self._labelled = [each.meme for each in unlabelled], labelled
        scores = score_all(scorer, memes, "Scoring unlabelled memes")
        self._seen = _familiarity(scorer.model, memes, [each.meme for each in labelled if each.split == "train"])
        self._predictions = [
            Prediction(*each, score.raw, score.calibrated, bool(far))
            for each, score, far in zip(unlabelled, scores, self._seen.far, strict=True)
        ]

    def pseudo_labels(self, card: ModelCard, settings: Settings) -> Selected:
        """`card` must be that of the model that scored the memes."""
        if not (
            card.is_calibrated and is_trainable(card.recipe)
        ):  # its confidence is unmeasured, or nothing would learn
            return Selected([], {})
        rules, base_rate = card.recipe.pseudo_labels, effective_targets(card.recipe, settings).base_rate
        low, high = measured_thresholds(card.held_out_scores, rules.precision, base_rate)
        return select(self._predictions, self._labelled, rules, low, high)

    def fill_queue(self, reviews: Reviews, policy: str, pseudo_labels: Sequence[Example]) -> None:
        """Proposes review tasks: the traffic that would teach most, and pseudo-labels, which must already be stored."""
        rows = [row for row, each in enumerate(self._predictions) if each.source == "candidate"]
        traffic = [self._predictions[row] for row in rows]
        scores = np.array([each.score for each in traffic])
        learnt = [each.violates for each in self._labelled if each.split == "train"]
        hateful_share = sum(learnt) / max(len(learnt), 1)
        lessons = choose_informative(
            scores, self._seen.directions[rows], self._seen.nearest[rows], hateful_share, _LESSONS
        )
        reviews.propose("lesson", [traffic[row].meme for row in lessons], policy)
        reviews.propose("pseudo_label", [each.meme for each in spot_checks(pseudo_labels)], policy)
        reviews.rescore({each.meme.key: each.score for each in traffic}, policy)


def spot_checks(pseudo_labels: Sequence[Example]) -> list[Example]:
    """Returns the pseudo-labels that people are asked to check, with the violating ones first.

    A judge's two answers alternate instead, as labels on only one of them cannot measure it.
    """
    violating, harmless = ([each for each in pseudo_labels if each.violates == said] for said in (True, False))
    is_a_judges = any(each.source == "judge" for each in pseudo_labels)
    groups = zip_longest(violating, harmless) if is_a_judges else (violating, harmless)
    return [each for each in chain.from_iterable(groups) if each][:_PSEUDO_LABELS_ASKED]


def _familiarity(model: Model, memes: Sequence[Meme], training: Sequence[Meme]) -> Familiarity:
    """Measures how near each meme is to the training memes. With none, as for the starter, all count as far."""
    training = sorted(training, key=lambda meme: meme.key)[:_COMPARED_WITH]
    vectors = _embed(model, [*memes, *training] if memes else [])
    if not (memes and training):
        return Familiarity(unit(vectors), np.zeros(len(memes), np.float32), np.ones(len(memes), bool))
    return familiarity(vectors[: len(memes)], vectors[len(memes) :], group_copies(training))


def _embed(model: Model, memes: Sequence[Meme]) -> Vectors:
    """Returns a row for each meme, in which the unit vectors of its frozen encoders are concatenated."""
    blocks: dict[str, Vectors] = {"": np.zeros((len(memes), 1), np.float32)}
    for row, meme in enumerate(memes):
        for encoder, direction in embeddings(model, meme).items():
            if encoder not in blocks:
                blocks[encoder] = np.zeros((len(memes), len(direction)), np.float32)
            blocks[encoder][row] = direction
    return np.hstack(list(blocks.values()))
