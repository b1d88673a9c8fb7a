"""Bytes under names, in a folder. `bucket` has the same on S3."""

import os
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple, Protocol, TypeVar

T = TypeVar("T")
R = TypeVar("R")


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


def make_private(path: Path) -> None:
    """Takes away the access of all but its owner. One that is missing, read-only or another user's is left as it is."""
    with suppress(OSError):
        if not path.is_symlink() and (mode := path.stat().st_mode) & 0o077:
            path.chmod(mode & ~0o077)


class Stored(NamedTuple):
    name: str
    size: int
    changed: float


class Blobs(Protocol):
    """A name is a relative path, with slashes. Others may be adding and deleting meanwhile."""

    is_remote: bool

    def where(self, name: str) -> str:
        """For people to read."""

    def read(self, name: str) -> bytes:
        """Or raises FileNotFoundError."""

    def write(self, name: str, content: bytes) -> None:
        """All or nothing."""

    def renew(self, name: str) -> bool:
        """Dates it now, or is False if that takes writing it."""

    def find(self, name: str) -> Stored | None: ...

    def delete(self, name: str) -> None: ...

    def move(self, name: str, to: str) -> None: ...

    def under(self, folder: str) -> Iterator[Stored]:
        """At any depth."""

    def starting(self, folder: str, start: str) -> list[Stored]:
        """With what a killed writer may have left of them."""

    def folders(self, folder: str) -> list[str]: ...

    def each(self, work: Callable[[T], R], items: Iterable[T]) -> list[R]:
        """Maps work on blobs, side by side where that is quicker."""


class Folder:
    is_remote = False

    def __init__(self, root: Path) -> None:
        self._root = root

    def where(self, name: str) -> str:
        return str(self._root / name)

    def read(self, name: str) -> bytes:
        return (self._root / name).read_bytes()

    def write(self, name: str, content: bytes) -> None:
        with written_aside(self._root / name) as aside:
            aside.touch(0o600)
            aside.write_bytes(content)

    def renew(self, name: str) -> bool:
        with suppress(FileNotFoundError):
            os.utime(self._root / name)
            return True
        return False

    def find(self, name: str) -> Stored | None:
        with suppress(FileNotFoundError, NotADirectoryError):
            found = os.lstat(f"{self._root}/{name}")
            return Stored(name, found.st_size, found.st_mtime)
        return None

    def delete(self, name: str) -> None:
        (self._root / name).unlink(missing_ok=True)

    def move(self, name: str, to: str) -> None:
        (self._root / to).parent.mkdir(parents=True, exist_ok=True)
        (self._root / name).replace(self._root / to)

    def under(self, folder: str) -> Iterator[Stored]:
        for entry in self._entries(folder):
            name = f"{folder}/{entry.name}".lstrip("/")
            if entry.is_dir(follow_symlinks=False):
                yield from self.under(name)
            elif found := self.find(name):
                yield found

    def starting(self, folder: str, start: str) -> list[Stored]:
        names = (entry.name for entry in self._entries(folder) if entry.name.lstrip(".").startswith(start))
        return [found for name in names if (found := self.find(f"{folder}/{name}"))]

    def folders(self, folder: str) -> list[str]:
        return [f"{folder}/{entry.name}" for entry in self._entries(folder) if entry.is_dir()]

    def each(self, work: Callable[[T], R], items: Iterable[T]) -> list[R]:
        return list(map(work, items))

    def _entries(self, folder: str) -> list[os.DirEntry[str]]:
        with suppress(FileNotFoundError, NotADirectoryError, PermissionError), os.scandir(self._root / folder) as found:
            return list(found)
        return []
