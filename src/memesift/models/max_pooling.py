"""A meme gets the highest logit of its wordings, its picture's views and its text's windows."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray


def max_pool(logits: NDArray[np.float64], lengths: Sequence[int]) -> NDArray[np.float64]:
    """Splits the logits into consecutive groups of these lengths, and returns the highest of each group."""
    return np.maximum.reduceat(logits, np.cumsum([0, *lengths])[:-1])
