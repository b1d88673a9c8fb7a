"""Predicts the text tower's vector from that of the starter's text encoder, so that an estimate can skip the tower.

The tower must read 64 tokens however short a text is, because it has learnt to compute in its padding.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from safetensors.numpy import save_file

from memesift.models.cache import Features
from memesift.models.fusion.pairing import Pairing
from memesift.models.fusion.rule_weights import text_vectors
from memesift.models.similarity import unit
from memesift.models.weights import read_state

FILE = "text_estimator.safetensors"
_PENALTY = 0.3


@dataclass(frozen=True)
class TextEstimator:
    weight: Features
    """(the text encoder's width, the text tower's width)"""
    bias: Features

    @classmethod
    def fit(cls, texts: Sequence[Pairing]) -> Self:
        """Fits a ridge regression between the two encoders' unit vectors for the same texts."""
        given, wanted = (unit(text_vectors(texts, name)) for name in ("hate", "text"))
        centred = given - given.mean(axis=0)
        weight = np.linalg.solve(centred.T @ centred + _PENALTY * np.eye(given.shape[1]), centred.T @ wanted)
        bias = wanted.mean(axis=0) - given.mean(axis=0) @ weight
        return cls(*(each.astype(np.float16).astype(np.float32) for each in (weight, bias)))

    def completed(self, pairings: Sequence[Pairing]) -> list[Pairing]:
        """Returns the pairings with a predicted vector from the text tower in each one that has a text."""
        if not (texts := [each for each in pairings if each.hate is not None]):
            return list(pairings)
        predicted = iter(unit(text_vectors(texts, "hate")) @ self.weight + self.bias)
        return [each if each.hate is None else each._replace(text=next(predicted)) for each in pairings]

    def save(self, folder: Path) -> None:
        save_file({name: each.astype(np.float16, order="C") for name, each in vars(self).items()}, folder / FILE)

    @classmethod
    def load(cls, folder: Path) -> Self | None:
        if not (folder / FILE).exists():
            return None
        return cls(**{name: each.float().numpy() for name, each in read_state(folder / FILE).items()})
