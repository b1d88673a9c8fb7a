"""Scores pairings against a written rule, with no training."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import save_file

from memesift.inputs.text import normalise
from memesift.models.cache import Features
from memesift.models.fusion.encoder import FusionEncoder
from memesift.models.fusion.pairing import Pairing
from memesift.models.similarity import unit
from memesift.models.weights import read_state
from memesift.schema.meme import Example

_ORDINARY = ("a meme", "a photo", "hello, how are you today?")
_SCALES = {"picture": 60.0, "text": 15.0, "hate": 12.0}
_BIAS = -3.0


@dataclass(frozen=True)
class Rule:
    directions: dict[str, Features]
    """For each field of a pairing, the directions in which it violates the rule."""

    @classmethod
    def of(cls, words: str, examples: Sequence[Example], encoder: FusionEncoder) -> Self:
        windows = [*encoder.towers.windows(normalise(words)), *_ORDINARY]
        vectors = dict.fromkeys(("picture", "text"), unit(np.stack(encoder.texts(windows))))
        if encoder.prior:
            vectors["hate"] = unit(np.stack(encoder.readings(windows))[:, 1:])
        count = len(_ORDINARY)
        directions = {field: each[:-count] - each[-count:].mean(axis=0) for field, each in vectors.items()}
        for example, pairings in zip(examples, encoder.pairings([each.meme for each in examples]), strict=True):
            for field, vector in _vectors(pairings[0]).items():
                directions[field] += (1 if example.violates else -1) * vector / len(examples) / _SCALES[field]
        return cls(directions)

    def logits(self, pairings: Sequence[Pairing]) -> NDArray[np.float64]:
        fits = [
            [_SCALES[field] * (self.directions[field] @ vector).max() for field, vector in _vectors(each).items()]
            for each in pairings
        ]
        return np.array([max(each, default=0) for each in fits], np.float64) + _BIAS

    def save(self, path: Path) -> None:
        save_file(self.directions, path)

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls({field: tensor.numpy().copy() for field, tensor in read_state(path).items()})


def _vectors(pairing: Pairing) -> dict[str, Features]:
    found = pairing._asdict().items()
    return {field: unit(each[1:] if field == "hate" else each) for field, each in found if each is not None}
