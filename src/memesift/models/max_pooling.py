"""A meme is as hateful as the worst of its views and windows."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray


def worst(logits: NDArray[np.float64], lengths: Sequence[int]) -> NDArray[np.float64]:
    """The highest of each run of `lengths` logits."""
    return np.maximum.reduceat(logits, np.cumsum([0, *lengths])[:-1])
