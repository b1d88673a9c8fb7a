"""How alike a pairing is to each of a few thousand that a model was trained on: in picture, in text and in both."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from memesift.models.cache import Features
from memesift.models.fusion.pairing import Pairing, Parts

Blocks = dict[str, Features]
"""By the name of a pairing's field."""

_BLOCKS: dict[Parts, tuple[str, ...]] = {"picture": ("picture",), "text": ("text", "hate")}


@dataclass(frozen=True)
class Landmarks:
    centres: Blocks
    """An encoder's vectors all lie in a narrow cone, so directions are taken from its centre."""
    directions: Blocks
    """(landmarks, width)"""
    sharpness: float

    @classmethod
    def among(cls, pairings: Sequence[Pairing], chosen: Sequence[Pairing], sharpness: float) -> Self:
        present = {block: [*_embeddings(pairings, block).values()] for block in Pairing._fields}
        centres = {block: _unit(np.stack(vectors)).mean(axis=0) for block, vectors in present.items() if vectors}
        as_stored = {block: each.astype(np.float16) for block, each in _directions(chosen, centres).items()}
        return cls(centres, {block: each.astype(np.float32) for block, each in as_stored.items()}, sharpness)

    def likeness(self, pairings: Sequence[Pairing]) -> dict[Parts, Features]:
        """(pairings, landmarks), from 0 to 1: a Gaussian kernel on the directions.

        That of both is the product of the others, so an expert on it can learn what only the two together mean.
        """
        directions, found = _directions(pairings, self.centres), {}
        for parts, blocks in _BLOCKS.items():
            if known := [block for block in blocks if block in directions]:
                cosines = np.mean([directions[block] @ self.directions[block].T for block in known], axis=0)
                found[parts] = np.exp(self.sharpness * (cosines - 1))
        if len(found) == len(_BLOCKS):
            found["both"] = np.sqrt(found["picture"] * found["text"])
        return found


def _embeddings(pairings: Sequence[Pairing], block: str) -> dict[int, Features]:
    """By row, of the pairings that have one."""
    found = ((row, getattr(pairing, block)) for row, pairing in enumerate(pairings))
    return {row: each[1:] if block == "hate" else each[0] for row, each in found if each is not None}


def _directions(pairings: Sequence[Pairing], centres: Blocks) -> Blocks:
    """What a pairing lacks is zero."""
    directions = {block: np.zeros((len(pairings), len(centre)), np.float32) for block, centre in centres.items()}
    for block, centre in centres.items():
        for row, embedding in _embeddings(pairings, block).items():
            directions[block][row] = _unit(_unit(embedding) - centre)
    return directions


def _unit(vectors: Features) -> Features:
    """The floor keeps rounding noise from becoming a direction, when all of a model's pictures are the same."""
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-3))
