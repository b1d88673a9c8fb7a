"""Explains a score with the scores of the picture and the text alone, and the most similar labelled memes."""

import heapq
import time
from collections.abc import Mapping
from dataclasses import replace

from memesift.models.cache import Features
from memesift.models.similarity import embeddings
from memesift.review.labels import Labels
from memesift.schema.explanation import Explanation, Precedent
from memesift.schema.meme import Meme
from memesift.schema.policy import HATE
from memesift.schema.words import words_of
from memesift.scoring.early_exit import score_as_served
from memesift.scoring.scorer import Scorer
from memesift.store.files import FeatureFiles

_SHOWN = 4
_COMPARED = 5000  # only this many of the latest labels are searched
_PATIENCE = 2  # seconds that one call may spend on features, as traffic waits. The next call continues


class Explainer:
    def __init__(self, scorer: Scorer, labels: Labels, features: FeatureFiles, policy: str = HATE) -> None:
        self._scorer = scorer
        self._policy = policy
        self._labels = labels
        self._features = features
        self._known: dict[str, dict[str, Features]] = {}

    def explain(self, meme: Meme) -> Explanation:
        whole = (each for each in self._labels.standing(self._policy, latest=_COMPARED) if each.is_kept)
        # Neither the meme's own label nor that of a copy is a precedent.
        own = {label.label_id for label in self._labels.on([meme], self._policy)[0]}
        labelled = {label.label_id: (other, label) for other, label, _ in whole if label.label_id not in own}
        self._embed_labelled([other for other, _ in reversed(labelled.values())])
        wanted = self._embeddings(meme)
        likeness = {
            number: _likeness(wanted, self._known[other.key])
            for number, (other, _) in labelled.items()
            if other.key in self._known
        }
        closest = heapq.nlargest(_SHOWN, likeness, key=likeness.__getitem__) if wanted else []
        precedents = [
            Precedent(
                meme=other.key,
                **words_of(other),
                has_picture=other.picture is not None,
                label=label,
                likeness=likeness[label.label_id],
            )
            for other, label in map(labelled.__getitem__, closest)
        ]
        return Explanation(
            reading=words_of(meme)["reading"],
            picture_alone=self._score(Meme(meme.picture, "", "")) if meme.picture else None,
            text_alone=self._score(replace(meme, picture=None)) if meme.text or meme.caption else None,
            precedents=precedents,
            uncompared=len(labelled) - len(likeness),
        )

    def _embed_labelled(self, memes: list[Meme]) -> None:
        """Embeds as many memes as there is time for. Those with stored features come first, as they cost little."""
        deadline, uncached = time.monotonic() + _PATIENCE, []
        self._known = {meme.key: self._known[meme.key] for meme in memes if meme.key in self._known}
        for meme in memes:
            if meme.key not in self._known and time.monotonic() < deadline:
                if all(map(self._features.has, self._scorer.model.feature_keys(self._wording(meme)))):
                    self._known[meme.key] = self._embeddings(meme)
                else:
                    uncached.append(meme)
        for meme in uncached:
            if time.monotonic() < deadline:
                self._known[meme.key] = self._embeddings(meme)

    def _embeddings(self, meme: Meme) -> dict[str, Features]:
        return embeddings(self._scorer.model, self._wording(meme))

    def _wording(self, meme: Meme) -> Meme:
        """Returns the wording by which the meme is compared: the first that the model can judge."""
        return next(filter(self._scorer.model.can_judge, meme.wordings), meme.wordings[0])

    def _score(self, meme: Meme) -> float | None:
        return score_as_served(self._scorer, [meme])[0].calibrated if self._scorer.model.can_judge(meme) else None


def _likeness(wanted: Mapping[str, Features], other: Mapping[str, Features]) -> float:
    return sum(float(wanted[name] @ other[name]) for name in wanted.keys() & other.keys()) / max(len(wanted), 1)
