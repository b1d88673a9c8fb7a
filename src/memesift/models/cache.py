"""The cache of a frozen encoder's output. A model is given its cache, and does not know where it stores things."""

from collections.abc import Collection
from typing import Protocol

import numpy as np
from cachetools import LRUCache
from numpy.typing import NDArray

Features = NDArray[np.float32]


class FeatureCache(Protocol):
    """A key is `<encoder identity>/<content digest>`, so the features of two encoders never mix."""

    def among(self, keys: Collection[str]) -> dict[str, Features]:
        """Returns the features that are cached. Asking for many keys at once lets a bucket be read in parallel."""

    def put(self, key: str, features: Features) -> None: ...


class MemoryCache:
    """Keeps the most recent features in memory. It reads a miss from `behind`, and writes there if `write_through`."""

    def __init__(self, behind: FeatureCache | None = None, max_bytes: int = 2**27, write_through: bool = False) -> None:
        self._behind = behind
        self._write_through = write_through
        self._recent: LRUCache[str, Features] = LRUCache(max_bytes, getsizeof=lambda features: features.nbytes + 256)

    def among(self, keys: Collection[str]) -> dict[str, Features]:
        found = {key: self._recent[key] for key in keys if key in self._recent}
        if self._behind and (missing := [key for key in keys if key not in found]):
            self._recent.update(read := self._behind.among(missing))
            found |= read
        return found

    def put(self, key: str, features: Features) -> None:
        self._recent[key] = features
        if self._behind and self._write_through:
            self._behind.put(key, features)
