"""Named byte strings in a local folder, through fsspec. `bucket` adapts the same class to S3."""

import os
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from fsspec.implementations.local import LocalFileSystem

T = TypeVar("T")
R = TypeVar("R")


@contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """Yields a temporary path, and renames it to `path` if the block succeeds. No reader sees half a file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.partial")
    try:
        yield temporary
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def make_private(path: Path) -> None:
    """Removes the permissions of the group and of others. It skips a link, and a path that it cannot change."""
    with suppress(OSError):
        if not path.is_symlink() and (mode := path.stat().st_mode) & 0o077:
            path.chmod(mode & ~0o077)


class Stored(NamedTuple):
    name: str
    size: int  # bytes
    changed: float  # the modification time, as a Unix timestamp


class Blobs:
    """The blobs in a folder. A name is a relative path. Other processes may add and delete blobs at any time."""

    is_remote = False

    def __init__(self, root: Path) -> None:
        self._files, self._root = LocalFileSystem(), str(root.absolute())

    def where(self, name: str) -> str:
        """Returns the blob's path or URL, for messages."""
        return self._path(name)

    def read(self, name: str) -> bytes:
        """Raises FileNotFoundError if there is no such blob."""
        with self._translate_errors():
            return bytes(self._files.cat_file(self._path(name)))

    def write(self, name: str, content: bytes) -> None:
        """Writes the blob atomically, so that only its owner can read it. fsspec's local writes do neither."""
        with atomic_write(Path(self._root, name)) as temporary:
            temporary.touch(0o600)
            temporary.write_bytes(content)

    def touch(self, name: str) -> bool:
        """Updates the blob's modification time. Returns False if the blob must be written again."""
        with suppress(FileNotFoundError):
            os.utime(self._path(name))
            return True
        return False

    def find(self, name: str) -> Stored | None:
        with suppress(FileNotFoundError, NotADirectoryError), self._translate_errors():
            return self._stored(self._files.info(self._path(name)))
        return None

    def delete(self, name: str) -> None:
        with suppress(FileNotFoundError), self._translate_errors():
            self._files.rm_file(self._path(name))

    def move(self, name: str, to: str) -> None:
        """Renames the blob atomically. fsspec's `mv` may copy it instead."""
        (target := Path(self._root, to)).parent.mkdir(parents=True, exist_ok=True)
        Path(self._root, name).replace(target)

    def under(self, folder: str) -> Iterator[Stored]:
        """Yields the blobs at any depth under `folder`. Unlike fsspec's `find`, it holds one listing at a time."""
        for info in self._list(folder):
            if info["type"] == "directory":
                yield from self.under(self._name(info))
            else:
                yield self._stored(info)

    def with_prefix(self, folder: str, prefix: str) -> list[Stored]:
        """Returns the blobs in `folder` whose names start with `prefix`, and any unfinished writes of them."""
        # fsspec's `glob` reads the status of every file in the folder, which takes ten times as long.
        paths = Path(self._root, folder).glob(f"*{prefix}*")
        names = (f"{folder}/{path.name}" for path in paths if path.name.lstrip(".").startswith(prefix))
        return list(filter(None, map(self.find, names)))

    def folders(self, folder: str) -> list[str]:
        return [self._name(info) for info in self._list(folder) if info["type"] != "file"]  # links count too

    def each(self, work: Callable[[T], R], items: Iterable[T]) -> list[R]:
        """Calls `work` on every item, in parallel if the blobs are remote."""
        return list(map(work, items))

    def _list(self, folder: str) -> list[dict[str, Any]]:
        with suppress(FileNotFoundError, NotADirectoryError, PermissionError), self._translate_errors():
            return list(self._files.ls(self._path(folder), detail=True))
        return []

    def _path(self, name: str) -> str:
        return f"{self._root}/{name}".rstrip("/")

    def _name(self, info: dict[str, Any]) -> str:
        return str(info["name"]).removeprefix(f"{self._root}/")

    def _stored(self, info: dict[str, Any]) -> Stored:
        """A link takes no room. fsspec gives it the size of its target, which would count that file twice."""
        return Stored(self._name(info), 0 if info["islink"] else info["size"], info["mtime"])

    def _translate_errors(self) -> AbstractContextManager[None]:
        return nullcontext()
