"""Stores blobs on S3, under the names that they would have in a home's folder."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from memesift.inputs.remote import AT_ONCE, filesystem, translate_errors
from memesift.schema.errors import StoreUnavailableError
from memesift.store.blobs import Blobs, R, Stored, T, atomic_write


class Bucket(Blobs):
    is_remote = True

    def __init__(self, url: str) -> None:
        self._files, self._root = filesystem(url)

    def where(self, name: str) -> str:
        return f"s3://{self._path(name)}"

    def write(self, name: str, content: bytes) -> None:
        with self._translate_errors():
            self._files.pipe_file(self._path(name), content)

    def download(self, name: str, path: Path) -> None:
        with atomic_write(path) as temporary, self._translate_errors():
            self._files.get_file(self._path(name), str(temporary))

    def upload(self, path: Path, name: str) -> None:
        with self._translate_errors():
            self._files.put_file(str(path), self._path(name))

    def touch(self, name: str) -> bool:
        return False

    def move(self, name: str, to: str) -> None:
        with self._translate_errors():
            self._files.cp_file(self._path(name), self._path(to))
        self.delete(name)

    def under(self, folder: str) -> Iterator[Stored]:
        return iter(self.with_prefix(folder, ""))

    def with_prefix(self, folder: str, prefix: str) -> list[Stored]:
        with self._translate_errors():
            found = self._files.find(self._path(folder), prefix=prefix, detail=True)
        return [self._stored(each) for each in found.values() if each["type"] == "file"]

    def each(self, work: Callable[[T], R], items: Iterable[T]) -> list[R]:
        with ThreadPoolExecutor(AT_ONCE) as threads:
            return list(threads.map(work, items))

    def _stored(self, info: dict[str, Any]) -> Stored:
        return Stored(self._name(info), info["size"], info["LastModified"].timestamp())

    def _translate_errors(self) -> AbstractContextManager[None]:
        return translate_errors("The storage at storage_url", StoreUnavailableError)
