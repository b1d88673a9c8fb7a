"""Blobs on S3, under the names that they would have in a home's folder."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Any

from memesift.inputs.remote import AT_ONCE, explained, filesystem
from memesift.schema.errors import StoreUnavailableError
from memesift.store.blobs import R, Stored, T, written_aside


class Bucket:
    is_remote = True

    def __init__(self, url: str) -> None:
        self._files, self._root = filesystem(url)

    def where(self, name: str) -> str:
        return f"s3://{self._path(name)}"

    def read(self, name: str) -> bytes:
        with _explained():
            return bytes(self._files.cat_file(self._path(name)))

    def write(self, name: str, content: bytes) -> None:
        with _explained():
            self._files.pipe_file(self._path(name), content)

    def download(self, name: str, path: Path) -> None:
        with written_aside(path) as aside, _explained():
            self._files.get_file(self._path(name), str(aside))

    def upload(self, path: Path, name: str) -> None:
        with _explained():
            self._files.put_file(str(path), self._path(name))

    def renew(self, name: str) -> bool:
        return False

    def find(self, name: str) -> Stored | None:
        with suppress(FileNotFoundError), _explained():
            return self._stored(self._files.info(self._path(name)))
        return None

    def delete(self, name: str) -> None:
        with suppress(FileNotFoundError), _explained():
            self._files.rm_file(self._path(name))

    def move(self, name: str, to: str) -> None:
        with _explained():
            self._files.cp_file(self._path(name), self._path(to))
        self.delete(name)

    def under(self, folder: str) -> Iterator[Stored]:
        return iter(self.starting(folder, ""))

    def starting(self, folder: str, start: str) -> list[Stored]:
        with _explained():
            found = self._files.find(self._path(folder), prefix=start, detail=True)
        return [self._stored(each) for each in found.values() if each["type"] == "file"]

    def folders(self, folder: str) -> list[str]:
        with suppress(FileNotFoundError), _explained():
            found = self._files.ls(self._path(folder), detail=True)
            return [self._name(each) for each in found if each["type"] == "directory"]
        return []

    def each(self, work: Callable[[T], R], items: Iterable[T]) -> list[R]:
        with ThreadPoolExecutor(AT_ONCE) as threads:
            return list(threads.map(work, items))

    def _path(self, name: str) -> str:
        return f"{self._root}/{name}".rstrip("/")

    def _name(self, info: dict[str, Any]) -> str:
        return str(info["name"]).removeprefix(f"{self._root}/")

    def _stored(self, info: dict[str, Any]) -> Stored:
        return Stored(self._name(info), info["size"], info["LastModified"].timestamp())


def _explained() -> AbstractContextManager[None]:
    return explained("The storage at storage_url", StoreUnavailableError)
