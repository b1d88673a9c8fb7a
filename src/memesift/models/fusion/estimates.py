"""Estimates a fusion model's logits from cheaper features, for the early exit."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np
from numpy.typing import NDArray

from memesift.models.cache import Features
from memesift.models.fusion.encoder import Economy, FusionEncoder
from memesift.models.fusion.pairing import PARTS, Pairing
from memesift.models.fusion.text_estimator import TextEstimator
from memesift.schema.errors import ModelError
from memesift.schema.meme import Meme


@dataclass(frozen=True)
class FusionEstimate:
    encoder: FusionEncoder
    logits_of: Callable[[Sequence[Sequence[Pairing]]], NDArray[np.float64]]
    either_part_decides: bool
    """Whether a meme's logit is the higher of its picture's and its text's, as under a written rule."""
    small_picture: bool = False
    text_estimator: TextEstimator | None = None
    """It takes the place of the text tower."""

    def features(self, meme: Meme) -> dict[str, Features]:
        return self.encoder.features(meme, self._economy)

    def logits(self, memes: Sequence[Meme]) -> dict[str, NDArray[np.float64]]:
        paired = self.encoder.pairings(memes, self._economy)
        if self.text_estimator:
            completed = iter(self.text_estimator.completed(list(chain.from_iterable(paired))))
            paired = [list(islice(completed, len(its))) for its in paired]
        kinds = np.array([its[0].parts for its in paired])
        if not self.either_part_decides:
            logits = self._finite_logits(paired)
            return {parts: np.where(kinds == parts, logits, np.nan) for parts in PARTS}
        alone = {part: self._finite_logits([[each.only(part) for each in its] for its in paired]) for part in PARTS[:2]}
        return {part: np.where(np.isin(kinds, [part, "both"]), logits, np.nan) for part, logits in alone.items()}

    def _finite_logits(self, paired: Sequence[Sequence[Pairing]]) -> NDArray[np.float64]:
        if not np.isfinite(logits := self.logits_of(paired)).all():  # NaN would be taken for a missing part
            raise ModelError("The model gave an estimate that is not a number.")
        return logits

    @property
    def _economy(self) -> Economy:
        return Economy(self.small_picture, no_text_tower=self.text_estimator is not None)
