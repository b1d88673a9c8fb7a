"""Stores pictures and features as blobs that are named by their content."""

from collections.abc import Collection
from datetime import datetime
from io import BytesIO

import numpy as np
from numpy.typing import NDArray

from memesift.schema.errors import HomeError
from memesift.store.blobs import Blobs, Stored

PICTURES, QUARANTINE, FEATURES, ARCHIVES = FOLDERS = "pictures", "quarantine", "features", "model_store"

_DIGEST_LENGTH = 64


def digest_of(stored: Stored) -> str:
    """Returns the digest of the picture or text that a blob is made from, or "" for an unfinished write."""
    return "" if (name := stored.name.rpartition("/")[2]).startswith(".") else name[:_DIGEST_LENGTH]


class _Files:
    def __init__(self, blobs: Blobs, folder: str) -> None:
        self.blobs = blobs
        self._folder = folder

    def all(self) -> list[Stored]:
        return list(self.blobs.under(self._folder))

    def _delete_all(self, folder: str, digest: str) -> int:
        matches = self.blobs.with_prefix(f"{folder}/{digest[:2]}", digest)
        for each in matches:
            self.blobs.delete(each.name)
        return sum(each.size for each in matches)


class PictureFiles(_Files):
    """Stores each picture's file as it was sent, under the digest of its pixels."""

    def get(self, digest: str) -> bytes:
        try:
            return self.blobs.read(self.name(digest))
        except FileNotFoundError:
            gone = f"The stored picture {self.where(digest)} is gone."
            raise HomeError(f"{gone} If it was just put in quarantine, try again. If not, restore it.") from None

    def put(self, digest: str, image: bytes) -> None:
        if not self.blobs.touch(self.name(digest)):
            self.blobs.write(self.name(digest), image)

    def has(self, digest: str) -> bool:
        return self.find(digest) is not None

    def find(self, digest: str) -> Stored | None:
        return self.blobs.find(self.name(digest))

    def erase(self, digest: str) -> int:
        """Deletes the picture, and any unfinished write of it. Returns the bytes freed."""
        return self._delete_all(self._folder, digest)

    def move(self, digest: str, to: "PictureFiles") -> None:
        if self.has(digest):
            self.blobs.move(self.name(digest), to.name(digest))

    def name(self, digest: str) -> str:
        return f"{self._folder}/{digest[:2]}/{digest}"

    def where(self, digest: str) -> str:
        return self.blobs.where(self.name(digest))


class FeatureFiles(_Files):
    """A feature cache. Any of it can be deleted: a miss is computed again."""

    def get(self, key: str) -> NDArray[np.float32] | None:
        try:
            return np.asarray(np.load(BytesIO(self.blobs.read(self._name(key))), allow_pickle=False))
        except (OSError, ValueError, EOFError):
            return None

    def among(self, keys: Collection[str]) -> dict[str, NDArray[np.float32]]:
        read = zip(keys, self.blobs.each(self.get, keys), strict=True)
        return {key: features for key, features in read if features is not None}

    def strays(self, before: datetime, claimed: Collection[str | None]) -> list[Stored]:
        found = self.blobs.under(self._folder)
        return [each for each in found if each.changed < before.timestamp() and digest_of(each) not in claimed]

    def put(self, key: str, features: NDArray[np.float32]) -> None:
        content = BytesIO()
        np.save(content, features, allow_pickle=False)
        self.blobs.write(self._name(key), content.getvalue())

    def has(self, key: str) -> bool:
        return self.blobs.find(self._name(key)) is not None

    def delete(self, *digests: str) -> int:
        """Deletes the features of these digests, for every encoder, view and window. Returns the bytes freed."""
        if not digests:
            return 0
        places = [(encoder, digest) for encoder in self.blobs.folders(self._folder) for digest in digests]
        return sum(self.blobs.each(lambda place: self._delete_all(*place), places))

    def _name(self, key: str) -> str:
        encoder, digest = key.split("/")
        return f"{self._folder}/{encoder}/{digest[:2]}/{digest}.npy"
