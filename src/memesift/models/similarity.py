"""Unit vectors by which two memes are compared."""

import numpy as np

from memesift.models.cache import Features
from memesift.models.protocol import Model
from memesift.schema.meme import Meme


def unit(vectors: Features) -> Features:
    """Scales each vector to length 1. One that is nearly zero stays short, as its direction is only rounding noise."""
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-3))


def embeddings(model: Model, meme: Meme) -> dict[str, Features]:
    """Returns a unit vector for each frozen encoder: its output, averaged over the meme's views, windows or regions."""
    sums: dict[str, Features] = {}
    for key, features in model.features(meme).items():
        encoder = key.partition("/")[0]
        sums[encoder] = sums.get(encoder, 0) + np.atleast_2d(features).sum(axis=0)
    return {encoder: unit(total) for encoder, total in sums.items()}
