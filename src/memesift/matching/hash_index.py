"""Finds values by the PDQ hash of their picture, without a loop in Python over all of them."""

from collections.abc import Iterable
from typing import Generic, TypeVar

from memesift.matching.near_duplicates import near_positions

T = TypeVar("T")


class HashIndex(Generic[T]):
    def __init__(self, entries: Iterable[tuple[bytes | None, T]] = ()) -> None:
        self._hashes = bytearray()
        self._hashed: list[T] = []
        self._unhashed: list[T] = []
        for pdq, value in entries:
            self.add(pdq, value)

    def add(self, pdq: bytes | None, value: T) -> None:
        self._hashes += pdq or b""
        (self._hashed if pdq else self._unhashed).append(value)

    def near(self, pdq: bytes | None) -> list[T]:
        """Returns the values whose hash matches, in the order of adding. For no hash, returns those that have none."""
        if not pdq:
            return self._unhashed
        return [self._hashed[position] for position in near_positions(self._hashes, pdq)]
