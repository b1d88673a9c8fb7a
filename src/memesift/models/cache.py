"""Where a frozen encoder's output is kept. A model is handed its cache, and knows nothing of what is behind it."""

from typing import Protocol

import numpy as np
from cachetools import LRUCache
from numpy.typing import NDArray

Features = NDArray[np.float32]


class FeatureCache(Protocol):
    """A key is `<encoder identity>/<content digest>`, so the features of two encoders never mix."""

    def get(self, key: str) -> Features | None: ...

    def put(self, key: str, features: Features) -> None: ...


class MemoryCache:
    """Keeps the most recent features. It reads from `behind`, and writes to it only with `write_through`."""

    def __init__(self, behind: FeatureCache | None = None, max_bytes: int = 2**27, write_through: bool = False) -> None:
        self._behind = behind
        self._write_through = write_through
        self._recent: LRUCache[str, Features] = LRUCache(max_bytes, getsizeof=lambda features: features.nbytes + 256)

    def get(self, key: str) -> Features | None:
        if key not in self._recent and self._behind and (features := self._behind.get(key)) is not None:
            self._recent[key] = features
        return self._recent.get(key)

    def put(self, key: str, features: Features) -> None:
        self._recent[key] = features
        if self._behind and self._write_through:
            self._behind.put(key, features)
