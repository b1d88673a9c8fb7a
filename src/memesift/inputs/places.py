"""Paths to files on this machine or on S3."""

import posixpath
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory, TemporaryFile
from typing import IO, Any

from memesift.inputs import remote
from memesift.schema.errors import BadInputError, MemesiftError

_SCHEME = "s3://"
_LONGEST_KEY = 1024  # bytes


class RemoteError(MemesiftError):
    """A failure of S3. It is not a BadInputError, as it must stop the command and not just skip a row."""


@dataclass(frozen=True)
class RemotePath:
    """An object or a prefix on S3, with as much of `Path` as is used here."""

    bucket: str
    key: str = ""

    def __str__(self) -> str:
        return f"{_SCHEME}{self.bucket}/{self.key}".removesuffix("/")

    def __truediv__(self, name: str) -> "RemotePath":
        """Joins a name to the key. The result is always in the same bucket."""
        return RemotePath(self.bucket, posixpath.normpath(f"/{self.key}/{name}").lstrip("/"))

    @property
    def parent(self) -> "RemotePath":
        return RemotePath(self.bucket, posixpath.dirname(self.key))

    @property
    def name(self) -> str:
        return posixpath.basename(self.key)

    @property
    def stem(self) -> str:
        return PurePosixPath(self.key).stem

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.key).suffix

    def resolve(self) -> "RemotePath":
        return self

    def is_dir(self) -> bool:
        with suppress(FileNotFoundError), self._connect() as (files, path):
            return bool(files.info(path)["type"] == "directory")  # `isdir` would list all that is in it
        return False

    def names_under(self) -> list[str]:
        """Returns the keys of the objects under this prefix, relative to it."""
        with self._connect() as (files, path):
            return [name.removeprefix(f"{path}/") for name in files.find(path) if not name.endswith("/")]

    def check_bucket(self) -> None:
        if not RemotePath(self.bucket).is_dir():
            raise RemoteError(f"{self} cannot be used: its bucket does not exist. Create it, or check its name.")

    def read_start(self, size: int) -> bytes | None:
        """Returns the first `size` bytes in one request, or None if there is no such object."""
        if not 0 < len(self.key.encode()) <= _LONGEST_KEY:
            return None
        with self._connect() as (files, path):
            try:
                return bytes(files.cat_file(path, start=0, end=size))
            except OSError as error:
                match getattr(error.__cause__, "response", {}).get("Error", {}).get("Code"):
                    case "NoSuchKey":
                        return None
                    case "InvalidRange":  # an empty object has no first byte
                        return b""
                    case "AccessDenied" | "InvalidObjectState":  # the second is an archived one
                        raise BadInputError(f"{self} cannot be read: {str(error).rstrip('.')}.") from None
                raise

    @contextmanager
    def downloaded(self) -> Iterator[Path]:
        with TemporaryDirectory(prefix="memesift-") as folder:
            try:
                with self._connect() as (files, path):
                    files.get_file(path, f"{folder}/copy")
            except FileNotFoundError:
                self.check_bucket()
                raise BadInputError(f"{self} does not exist.") from None
            yield Path(folder, "copy")

    @contextmanager
    def uploaded(self) -> Iterator[Path]:
        """Yields a temporary path, and uploads it as this object if the block succeeds."""
        with TemporaryDirectory(prefix="memesift-") as folder:
            yield Path(folder, "copy")
            with self._connect() as (files, path):
                files.put_file(f"{folder}/copy", path, chunksize=2**24, max_concurrency=4)

    @contextmanager
    def _connect(self) -> Iterator[tuple[Any, str]]:
        found = remote.filesystem(str(self))
        with remote.translate_errors(str(self), RemoteError):
            yield found


Place = Path | RemotePath


def parse_place(text: str) -> Place:
    scheme, is_url, rest = text.partition("://")
    if not (is_url and scheme.isalnum()):
        return Path(text)
    bucket, _, key = rest.partition("/")
    if scheme.lower() != "s3" or not bucket:
        raise ValueError(f"{text!r} is neither a path nor a URL such as s3://bucket/key.")
    return RemotePath(bucket, key.rstrip("/"))


@contextmanager
def opened(place: Place) -> Iterator[IO[bytes]]:
    """Yields a seekable file. An object on S3 or a pipe is first copied to a temporary file."""
    if isinstance(place, RemotePath):
        with place.downloaded() as path, path.open("rb") as file:
            yield file
        return
    with place.open("rb") as file:
        if file.seekable():
            yield file
            return
        with TemporaryFile() as copy:
            shutil.copyfileobj(file, copy)
            copy.seek(0)
            yield copy
