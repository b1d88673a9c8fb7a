"""Why a meme scored as it did: its two halves by themselves, and the labelled memes that are most like it."""

import heapq
import time
from collections.abc import Mapping
from dataclasses import replace

from memesift.home import Home
from memesift.models.cache import Features
from memesift.models.kinds import directions
from memesift.schema.explanation import Explanation, Precedent
from memesift.schema.meme import Meme
from memesift.schema.words import words_of
from memesift.scoring.scorer import Scorer

_SHOWN = 4
_COMPARED = 5000  # of the latest labels
_PATIENCE = 2  # seconds for which traffic may wait on features. Each call goes on where the last stopped


class Explainer:
    def __init__(self, scorer: Scorer, home: Home) -> None:
        self._scorer = scorer
        self._home = home
        self._known: dict[str, dict[str, Features]] = {}

    def explain(self, meme: Meme) -> Explanation:
        whole = (each for each in self._home.labels.standing(latest=_COMPARED) if each.is_kept)
        # Neither the meme's own label nor that of a copy is a precedent.
        own = {label.label_id for label in self._home.labels.on([meme])[0]}
        labelled = {label.label_id: (other, label) for other, label, _ in whole if label.label_id not in own}
        self._learn([other for other, _ in reversed(labelled.values())])
        wanted = directions(self._scorer.model, meme.wordings[0])
        likeness = {
            number: _likeness(wanted, self._known[other.key])
            for number, (other, _) in labelled.items()
            if other.key in self._known
        }
        precedents = [
            Precedent(
                meme=other.key,
                **words_of(other),
                has_picture=other.picture is not None,
                label=label,
                likeness=likeness[label.label_id],
            )
            for other, label in map(labelled.__getitem__, heapq.nlargest(_SHOWN, likeness, key=likeness.__getitem__))
        ]
        return Explanation(
            reading=words_of(meme)["reading"],
            picture_alone=self._score(Meme(meme.picture, "", "")) if meme.picture else None,
            text_alone=self._score(replace(meme, picture=None)) if meme.text or meme.caption else None,
            precedents=precedents,
            uncompared=len(labelled) - len(likeness),
        )

    def _learn(self, memes: list[Meme]) -> None:
        """Those whose features are stored come first, as they cost next to nothing."""
        model, deadline, uncached = self._scorer.model, time.monotonic() + _PATIENCE, []
        self._known = {meme.key: self._known[meme.key] for meme in memes if meme.key in self._known}
        for meme in memes:
            if meme.key not in self._known and time.monotonic() < deadline:
                if all(map(self._home.features.has, model.feature_keys(meme.wordings[0]))):
                    self._known[meme.key] = directions(model, meme.wordings[0])
                else:
                    uncached.append(meme)
        for meme in uncached:
            if time.monotonic() < deadline:
                self._known[meme.key] = directions(model, meme.wordings[0])

    def _score(self, meme: Meme) -> float:
        return self._scorer.score([meme])[0].calibrated


def _likeness(wanted: Mapping[str, Features], other: Mapping[str, Features]) -> float:
    return sum(float(wanted[name] @ other[name]) for name in wanted.keys() & other.keys()) / max(len(wanted), 1)
