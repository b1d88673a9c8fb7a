"""Runs a model on every wording of a meme."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from memesift.models.cache import Features
from memesift.models.max_pooling import max_pool
from memesift.models.protocol import Estimate, Model
from memesift.schema.meme import Meme


class Wordings(NamedTuple):
    """The wordings of a batch of memes. They are worked out once, however many models score them."""

    memes: Sequence[Meme]
    all: list[Meme]
    counts: list[int]
    """How many of `all` belong to each meme."""

    @classmethod
    def of(cls, memes: Sequence[Meme]) -> "Wordings":
        worded = [meme.wordings for meme in memes]
        return cls(memes, list(chain.from_iterable(worded)), [len(each) for each in worded])

    def max_logits(self, model: Model) -> NDArray[np.float64]:
        """Returns the highest log-odds among each meme's wordings."""
        return max_pool(model.logits(self.all), self.counts)


def all_features(model: Model | Estimate, meme: Meme) -> dict[str, Features]:
    """Returns the features of all the meme's wordings, by cache key."""
    return {key: features for wording in meme.wordings for key, features in model.features(wording).items()}
