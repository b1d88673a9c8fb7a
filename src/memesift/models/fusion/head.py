"""The trained part of the fusion model.

It has three experts, which are kernel ridge regressions on the picture, on the text and on both. A logistic regression,
the mix, combines their outputs with the starter's logit.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import save_file

from memesift.models.cache import Features
from memesift.models.fusion.landmarks import Landmarks, Space
from memesift.models.fusion.pairing import PARTS, Pairing, Parts
from memesift.models.weights import read_state

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Head:
    landmarks: Landmarks
    experts: dict[Parts, Features]
    """Each expert has a weight for each landmark. There is no expert for parts that no training meme had."""
    mixes: dict[Parts, Floats]
    """The logistic regression for a picture, a text or both: the starter's weight, each expert's, and a bias."""

    def logits(self, pairings: Sequence[Pairing], prior: Floats) -> Floats:
        likeness, expert_outputs = self.landmarks.likeness(pairings), np.zeros((len(pairings), len(PARTS)))
        for parts, weights in self.experts.items():
            expert_outputs[:, PARTS.index(parts)] = likeness[parts] @ weights
        return self.mixed(pairings, prior, expert_outputs)

    def mixed(self, pairings: Sequence[Pairing], prior: Floats, expert_outputs: Floats) -> Floats:
        evidence = np.column_stack([prior, expert_outputs, np.ones(len(pairings))])
        return np.asarray((evidence * [self.mixes[pairing.parts] for pairing in pairings]).sum(axis=1))

    def save(self, path: Path) -> None:
        sections: dict[str, dict[Any, NDArray[Any]]] = {
            "centres": {block: space.centre for block, space in self.landmarks.spaces.items()},
            "axes": {block: space.axes for block, space in self.landmarks.spaces.items()},
            "landmarks": {block: each.astype(np.float16) for block, each in self.landmarks.directions.items()},
            "experts": self.experts,
            "mixes": self.mixes,
        }
        save_file(
            {f"{section}.{name}": each for section, named in sections.items() for name, each in named.items()}, path
        )

    @classmethod
    def load(cls, path: Path, sharpness: float) -> Self:
        sections: dict[str, dict[Any, NDArray[Any]]] = {}
        for key, tensor in read_state(path).items():
            section, _, name = key.partition(".")
            sections.setdefault(section, {})[name] = tensor.numpy().copy()
        directions = {block: each.astype(np.float32) for block, each in sections["landmarks"].items()}
        spaces = {block: Space(centre, sections["axes"][block]) for block, centre in sections["centres"].items()}
        return cls(Landmarks(spaces, directions, sharpness), sections["experts"], sections["mixes"])
