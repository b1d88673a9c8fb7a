"""A meme's frozen features, through the cache."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

from memesift.models.cache import FeatureCache, Features
from memesift.models.fusion.pairing import Pairing
from memesift.models.fusion.prior import Prior
from memesift.models.fusion.towers import Towers
from memesift.schema.meme import Meme

T = TypeVar("T")

_A_PASS = 16


class FusionEncoder:
    def __init__(self, towers: Towers, prior: Prior | None, cache: FeatureCache) -> None:
        self.towers = towers
        self.prior = prior
        self.identity = f"towers-{towers.identity}" + (f"+hate-{prior.identity}" if prior else "")
        self._cache = cache

    def pairings(self, memes: Sequence[Meme]) -> list[list[Pairing]]:
        """One or more for each meme."""
        windows = [self.towers.windows(meme.text) for meme in memes]
        found = self._features(memes, windows)
        return [
            [Pairing(*(found.get(key) for key in self._keys(meme, window))) for window in its_windows or [""]]
            for meme, its_windows in zip(memes, windows, strict=True)
        ]

    def features(self, meme: Meme) -> dict[str, Features]:
        """By cache key."""
        return self._features([meme], [self.towers.windows(meme.text)])

    def keys(self, meme: Meme) -> set[str]:
        return {key for window in self.towers.windows(meme.text) or [""] for key in self._keys(meme, window) if key}

    def _keys(self, meme: Meme, window: str) -> tuple[str, str, str]:
        """In a pairing's order. Empty for a part that it lacks."""
        digest = hashlib.sha256(window.encode()).hexdigest()
        return (
            f"picture-{self.towers.identity}/{meme.picture.digest}" if meme.picture else "",
            f"text-{self.towers.identity}/{digest}" if window else "",
            f"hate-{self.prior.identity}/{digest}" if window and self.prior else "",
        )

    def _features(self, memes: Sequence[Meme], windows: Sequence[Sequence[str]]) -> dict[str, Features]:
        pictures = {self._keys(meme, "")[0]: meme.picture for meme in memes if meme.picture}
        texts = [(meme, window) for meme, its_windows in zip(memes, windows, strict=True) for window in its_windows]
        texts.sort(key=lambda each: len(each[1]))  # like lengths together, to save padding
        found = self._cached(pictures, lambda some: self.towers.pictures([each.pixels() for each in some]))
        found |= self._cached({self._keys(meme, window)[1]: window for meme, window in texts}, self.towers.texts)
        if self.prior:
            found |= self._cached({self._keys(meme, window)[2]: window for meme, window in texts}, self.prior.read)
        return found

    def _cached(self, inputs: Mapping[str, T], encode: Callable[[list[T]], Features]) -> dict[str, Features]:
        found = {key: features for key in inputs if (features := self._cache.get(key)) is not None}
        missing = [key for key in inputs if key not in found]
        for start in range(0, len(missing), _A_PASS):
            keys = missing[start : start + _A_PASS]
            for key, features in zip(keys, encode([inputs[key] for key in keys]), strict=True):
                found[key] = features.copy()  # a view would keep its whole pass in memory
                self._cache.put(key, found[key])
        return found
