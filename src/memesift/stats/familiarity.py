"""How near memes are to the training data."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.preprocessing import normalize

Vectors = NDArray[np.float32]

_ODDEST = 0.05


class Familiarity(NamedTuple):
    directions: Vectors
    """Unit vectors, from the training data's centre."""
    nearest: Vectors
    """Each one's highest cosine with a training meme."""
    far: NDArray[np.bool_]
    """Further from the training memes than all but the oddest of those are from each other."""


def familiarity(vectors: Vectors, training: Vectors, groups: NDArray[np.int64]) -> Familiarity:
    """`groups` joins the training memes that are copies, which would make each other look usual."""
    centre = training.mean(axis=0)
    directions, known = (normalize(each - centre) for each in (vectors, training))
    among_known = np.where(groups[:, None] == groups, -1, known @ known.T).max(axis=1)
    nearest = (directions @ known.T).max(axis=1)
    return Familiarity(directions, nearest, nearest < np.quantile(among_known, _ODDEST))
