"""Runs encoders on the inputs whose features are not cached yet."""

from collections.abc import Callable, Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple

from memesift.models.cache import FeatureCache, Features
from memesift.models.engine import Engine, Job


class EncoderInputs(NamedTuple):
    by_key: Mapping[str, Any]
    """Each input under the cache key of its features."""
    load_encoder: Callable[[], Callable[[Sequence[Any]], Sequence[Features]]]
    """It is called only if a key is missing, so that no weights are loaded when everything is cached."""
    batchable: bool = False
    """As in `Job`."""


def cached_features(cache: FeatureCache, engine: Engine, *wanted: EncoderInputs) -> dict[str, Features]:
    """Returns the features of every input by cache key, and adds those that it had to compute to the cache."""
    found = cache.among([key for inputs in wanted for key in inputs.by_key])
    jobs: list[Job[Any, Features]] = []
    missing: list[str] = []
    for inputs in wanted:
        if keys := [key for key in inputs.by_key if key not in found]:
            jobs.append(Job(inputs.load_encoder(), [inputs.by_key[key] for key in keys], inputs.batchable))
            missing += keys
    for key, features in zip(missing, chain.from_iterable(engine.run(*jobs)), strict=True):
        found[key] = engine.finite(features).copy()  # a NumPy view would keep its whole batch in memory
        cache.put(key, found[key])
    return found
