"""Runs a model on every wording of a meme."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from memesift.models.cache import Features
from memesift.models.max_pooling import max_pool
from memesift.models.protocol import Model
from memesift.schema.meme import Meme


def max_wording_logits(model: Model, memes: Sequence[Meme]) -> NDArray[np.float64]:
    """Returns the highest log-odds among each meme's wordings."""
    worded = [meme.wordings for meme in memes]
    return max_pool(model.logits(list(chain.from_iterable(worded))), [len(each) for each in worded])


def all_features(model: Model, meme: Meme) -> dict[str, Features]:
    """Returns the features of all the meme's wordings, by cache key."""
    return {key: features for wording in meme.wordings for key, features in model.features(wording).items()}
