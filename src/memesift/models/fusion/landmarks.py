"""Measures a pairing's similarity to the landmarks, which are a few thousand pairings from the training data."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from memesift.models.cache import Features
from memesift.models.fusion.pairing import Pairing, Parts
from memesift.models.fusion.recipe import HeadSettings
from memesift.models.similarity import unit

_BLOCKS: dict[Parts, tuple[str, ...]] = {"picture": ("picture",), "text": ("text", "hate")}
"""The fields of a pairing that make up each modality."""
_LEAST_MEMES_TO_AN_AXIS = 3


class Space(NamedTuple):
    """The space in which one encoder's vectors are compared. They lie in a narrow cone, so its centre is subtracted."""

    centre: Features
    axes: Features

    @classmethod
    def of(cls, vectors: Features, emphasis: float) -> Self:
        """Fits a space that stretches the principal axes of the vectors, as the minor axes are mostly noise."""
        centre = vectors.mean(axis=0)
        variances, axes = np.linalg.eigh(np.cov(vectors, rowvar=False, bias=True))
        variances = variances.clip(0) + _LEAST_MEMES_TO_AN_AXIS * variances.sum() / len(vectors) + 1e-9
        return cls(centre, (axes * (variances / variances.max()) ** (emphasis / 2)).astype(np.float32, order="C"))


@dataclass(frozen=True)
class Landmarks:
    spaces: dict[str, Space]
    directions: dict[str, Features]
    """The landmarks' unit vectors in each space: (landmarks, width)."""
    sharpness: float

    @classmethod
    def among(cls, pairings: Sequence[Pairing], chosen: Sequence[Pairing], settings: HeadSettings) -> Self:
        spaces = {
            # The text encoder's tuning has stretched its space already.
            block: Space.of(vectors, 0 if block == "hate" else settings.emphasis)
            for block in Pairing._fields
            if len(vectors := _embeddings(pairings, block)[1])
        }
        as_stored = {block: each.astype(np.float16) for block, each in _directions(chosen, spaces).items()}
        return cls(spaces, {block: each.astype(np.float32) for block, each in as_stored.items()}, settings.sharpness)

    def likeness(self, pairings: Sequence[Pairing]) -> dict[Parts, Features]:
        """Returns a Gaussian kernel, from 0 to 1, for the picture, the text and both: (pairings, landmarks).

        The kernel for both is a product of the other two, so its expert can learn what they mean only in combination.
        """
        directions, found = _directions(pairings, self.spaces), {}
        for parts, blocks in _BLOCKS.items():
            if cosines := [directions[block] @ self.directions[block].T for block in blocks if block in directions]:
                found[parts] = np.exp(self.sharpness * (sum(cosines) / len(cosines) - 1))
        if len(found) == len(_BLOCKS):
            found["both"] = np.sqrt(found["picture"] * found["text"])
        return found


def _embeddings(pairings: Sequence[Pairing], block: str) -> tuple[list[int], Features]:
    """Returns the indices of the pairings that have this field, and its unit vectors."""
    found = {row: each for row, pairing in enumerate(pairings) if (each := getattr(pairing, block)) is not None}
    return list(found), unit(np.array([each[1:] if block == "hate" else each for each in found.values()]))


def _directions(pairings: Sequence[Pairing], spaces: dict[str, Space]) -> dict[str, Features]:
    """Returns the pairings' unit vectors in each space, with zeros for a part that a pairing lacks."""
    directions = {block: np.zeros((len(pairings), len(space.centre)), np.float32) for block, space in spaces.items()}
    for block, (centre, axes) in spaces.items():
        rows, vectors = _embeddings(pairings, block)
        if rows:
            directions[block][rows] = unit((vectors - centre) @ axes)
    return directions
