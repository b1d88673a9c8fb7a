"""Pictures and features as files, named by their content."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from io import BytesIO
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from memesift.schema.errors import HomeError


@contextmanager
def written_aside(path: Path) -> Iterator[Path]:
    """Yields a place to write, which becomes `path` only if the block finishes. No reader sees half a file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    aside = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.partial")
    try:
        yield aside
        aside.replace(path)
    finally:
        aside.unlink(missing_ok=True)


class PictureFiles:
    """Each picture's file as it was sent, under the digest of its pixels."""

    def __init__(self, root: Path) -> None:
        self._root = root

    def get(self, digest: str) -> bytes:
        try:
            return self.path(digest).read_bytes()
        except FileNotFoundError:
            gone = f"The stored picture {self.path(digest)} is gone."
            raise HomeError(f"{gone} If it was just put in quarantine, try again. If not, restore it.") from None

    def put(self, digest: str, image: bytes) -> None:
        try:
            os.utime(self.path(digest))
        except FileNotFoundError:
            with written_aside(self.path(digest)) as aside:
                aside.write_bytes(image)

    def has(self, digest: str) -> bool:
        return self.path(digest).exists()

    def delete(self, digest: str, put_before: datetime) -> bool:
        if old := self.has(digest) and self.path(digest).stat().st_mtime < put_before.timestamp():
            self.path(digest).unlink()
        return old

    def move(self, digest: str, to: "PictureFiles") -> bool:
        if here := self.has(digest):
            to.path(digest).parent.mkdir(parents=True, exist_ok=True)
            self.path(digest).replace(to.path(digest))
        return here

    def path(self, digest: str) -> Path:
        return self._root / digest[:2] / digest


class FeatureFiles:
    """A feature cache on disk. Any of it can be deleted: a miss is computed again."""

    def __init__(self, root: Path) -> None:
        self._root = root

    def get(self, key: str) -> NDArray[np.float32] | None:
        try:
            return np.asarray(np.load(self._path(key), allow_pickle=False))
        except (OSError, ValueError, EOFError):
            return None

    def put(self, key: str, features: NDArray[np.float32]) -> None:
        content = BytesIO()
        np.save(content, features, allow_pickle=False)
        with written_aside(self._path(key)) as aside:
            aside.write_bytes(content.getvalue())

    def has(self, key: str) -> bool:
        return self._path(key).exists()

    def delete(self, digest: str) -> None:
        """Those of every encoder."""
        for path in self._root.glob(f"*/{digest[:2]}/{digest}.npy"):
            path.unlink()

    def _path(self, key: str) -> Path:
        encoder, digest = key.split("/")
        return self._root / encoder / digest[:2] / f"{digest}.npy"
