"""Measures how similar memes are to the training data."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.preprocessing import normalize

Vectors = NDArray[np.float32]

_OUTLIER_QUANTILE = 0.05


class Familiarity(NamedTuple):
    directions: Vectors
    """Each meme's unit vector from the mean of the training data."""
    nearest: Vectors
    """Each meme's highest cosine similarity with a training meme."""
    far: NDArray[np.bool_]
    """Whether each meme's `nearest` is below the 5th percentile of that figure among the training memes."""


def familiarity(vectors: Vectors, training: Vectors, groups: NDArray[np.int64]) -> Familiarity:
    """`groups` marks the training memes that are copies. A copy does not count as a meme's nearest neighbour."""
    centre = training.mean(axis=0)
    directions, known = (normalize(each - centre) for each in (vectors, training))
    among_known = np.where(groups[:, None] == groups, -1, known @ known.T).max(axis=1)
    nearest = (directions @ known.T).max(axis=1)
    return Familiarity(directions, nearest, nearest < np.quantile(among_known, _OUTLIER_QUANTILE))
