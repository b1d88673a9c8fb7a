"""Pictures and features as files, named by their content."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from memesift.schema.errors import HomeError

_DIGEST_LENGTH = 64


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


class Stored(NamedTuple):
    path: str
    size: int
    changed: float

    @property
    def digest(self) -> str:
        """Of the picture or text that a blob is made from. Empty for one that is written aside."""
        return "" if (name := self.path.rpartition(os.sep)[2]).startswith(".") else name[:_DIGEST_LENGTH]


def files_under(folder: Path | str) -> Iterator[Stored]:
    """Others may be adding and deleting meanwhile."""
    with suppress(FileNotFoundError, NotADirectoryError, PermissionError), os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                yield from files_under(entry.path)
            else:
                yield _status(entry.path)


def _status(path: Path | str) -> Stored:
    try:
        found = os.lstat(path)
    except FileNotFoundError:
        return Stored(str(path), 0, 0)
    return Stored(str(path), found.st_size, found.st_mtime)


def _delete_all(folder: Path, digest: str) -> int:
    doomed = []
    with suppress(FileNotFoundError, NotADirectoryError), os.scandir(folder) as entries:
        doomed = [_status(entry.path) for entry in entries if digest in entry.name]
    for each in doomed:
        Path(each.path).unlink(missing_ok=True)
    return sum(each.size for each in doomed)


class PictureFiles:
    """Each picture's file as it was sent, under the digest of its pixels."""

    def __init__(self, root: Path) -> None:
        self.root = root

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

    def size(self, digest: str) -> int:
        return _status(self.path(digest)).size

    def put_since(self, digest: str, time: datetime) -> bool:
        return _status(self.path(digest)).changed >= time.timestamp()

    def delete(self, digest: str) -> int:
        """Returns the bytes that are freed."""
        size = self.size(digest)
        self.path(digest).unlink(missing_ok=True)
        return size

    def erase(self, digest: str) -> None:
        """Slower, as it also looks for what a killed writer may have left."""
        _delete_all(self.path(digest).parent, digest)

    def move(self, digest: str, to: "PictureFiles") -> bool:
        if here := self.has(digest):
            to.path(digest).parent.mkdir(parents=True, exist_ok=True)
            self.path(digest).replace(to.path(digest))
        return here

    def path(self, digest: str) -> Path:
        return self.root / digest[:2] / digest


class FeatureFiles:
    """A feature cache on disk. Any of it can be deleted: a miss is computed again."""

    def __init__(self, root: Path) -> None:
        self.root = root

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

    def delete(self, digest: str) -> int:
        """Those of every encoder, and of every view or window. Returns the bytes that are freed."""
        return sum(_delete_all(encoder / digest[:2], digest) for encoder in self.root.glob("*"))

    def _path(self, key: str) -> Path:
        encoder, digest = key.split("/")
        return self.root / encoder / digest[:2] / f"{digest}.npy"
