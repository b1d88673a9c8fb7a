"""Keeps pictures and features in step with the database, and never touches a blob inside a write transaction.

- A file is uploaded before the transaction that keeps it, and removed afterwards if that did not keep it.
- A file is moved or deleted after the transaction that asks for it, which records that in `file_moves`.
- A transaction starts again if a move of one of its pictures is unfinished, or has finished since the upload began.

So whenever a process is killed, every kept row has its picture, or an unfinished move that will bring it back from the
vault. Upkeep finishes the moves and deletes the uploads that a killed process has left.
"""

import logging
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from types import MappingProxyType
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, Engine, Row

from memesift.schema.errors import StoreUnavailableError
from memesift.schema.meme import Meme
from memesift.store import file_moves
from memesift.store.concurrent_writes import require_exclusive, write_concurrently
from memesift.store.database import in_chunks, writing
from memesift.store.files import FeatureFiles, PictureFiles
from memesift.store.memes import kept_among
from memesift.store.quarantines import quarantined

log = logging.getLogger(__name__)

_MOVED_AT_ONCE = 200  # digests
_UPLOADED_AT_ONCE = 64  # pictures in memory


class Upload(NamedTuple):
    """The files of a meme that a transaction may keep. Without `read_image`, its picture is only looked for."""

    meme: Meme
    read_image: Callable[[], bytes] | None = None
    features: Mapping[str, NDArray[np.float32]] = MappingProxyType({})
    to_the_vault: bool = False

    @classmethod
    def of(cls, meme: Meme, image: bytes | None) -> Self:
        return cls(meme, None if image is None else lambda: image)


def with_those_of(wanted: Iterable[Meme], uploads: Iterable[Upload]) -> list[Upload]:
    """Returns the uploads, and for each wanted meme that has none, one that only looks for its picture."""
    return list({each.meme.key: each for each in (*map(Upload, wanted), *uploads)}.values())


class Freed(NamedTuple):
    pictures: int
    size: int  # bytes, with those of the features


class UploadAgainError(Exception):
    """Rolls back a transaction whose files are not all in place."""


class KeptFiles:
    def __init__(
        self,
        engine: Engine,
        files: tuple[PictureFiles, PictureFiles, FeatureFiles],
        moving: Callable[[], AbstractContextManager[object]],
    ) -> None:
        """`moving` holds a lock that only moves take, as two opposite moves of one picture could delete both copies."""
        self._engine = engine
        self.pictures, self.vault, self.features = files
        self._moving = moving

    @contextmanager
    def writing(self, uploads: Iterable[Upload]) -> Iterator[tuple[Connection, Callable[[Meme], bool]]]:
        """Yields a write transaction, and a function that says whether the picture of one of these memes is stored.

        A picture that is in quarantine is not uploaded.
        """
        with self._engine.connect() as connection:
            hidden = quarantined(connection)
            uploads = [each for each in uploads if not hidden.matches(each.meme)]
        with self.staging(uploads) as staged:
            while True:
                staged.upload()
                with suppress(UploadAgainError), writing(self._engine) as connection:
                    staged.check(connection)
                    yield connection, staged.has_picture
                    return

    @contextmanager
    def staging(self, uploads: Iterable[Upload]) -> Iterator["StagedFiles"]:
        """Is the part of `writing` that a caller needs who opens its own transaction, and repeats it if need be."""
        staged = StagedFiles(self._engine, self, uploads)
        try:
            yield staged
        except StoreUnavailableError:
            raise  # removing the uploads would only wait for the store again
        except Exception:
            staged.remove_unkept()
            raise
        staged.remove_unkept()

    def move(self, digests: Iterable[str]) -> Freed:
        """Puts the files of these digests where they belong. It waits for any move that is under way."""
        done = [self._move(some) for some in in_chunks(sorted(set(digests)), _MOVED_AT_ONCE)]
        return Freed(sum(each.pictures for each in done), sum(each.size for each in done))

    def move_or_leave_to_upkeep(self, digests: Iterable[str]) -> None:
        """Moves files after a commit that has not failed, whatever happens to them."""
        with _leaving_to_upkeep():
            self.move(digests)

    def finish_moves(self) -> Freed:
        with self._engine.connect() as connection:
            digests = file_moves.all_unfinished(connection)
        return self.move(digests)

    def _move(self, digests: Collection[str]) -> Freed:
        def begin(connection: Connection) -> tuple[list[Row[Any]], dict[str, file_moves.Place]]:
            """No transaction can keep a picture whose move is recorded, so its place stays true until that ends."""
            if unrecorded := set(digests) - {move.digest for move in file_moves.unfinished(connection, digests)}:
                require_exclusive(connection)  # an open batch may be about to keep one
                file_moves.schedule(connection, unrecorded)
            return file_moves.unfinished(connection, digests), file_moves.places(connection, digests)

        with self._moving():
            moves, places = write_concurrently(self._engine, begin)
            with _translating_errors():
                sizes = self.pictures.blobs.each(lambda digest: self._move_picture(digest, places[digest]), digests)
                features = self.features.delete(*(digest for digest in digests if places[digest] != "pictures"))
            write_concurrently(self._engine, lambda connection: file_moves.finish(connection, moves))
        return Freed(sum(map(bool, sizes)), sum(sizes) + features)

    def _move_picture(self, digest: str, place: file_moves.Place) -> int:
        """Returns the bytes that are freed."""
        if place == "nowhere":
            return self.pictures.erase(digest) + self.vault.erase(digest)
        source, target = (self.pictures, self.vault) if place == "vault" else (self.vault, self.pictures)
        source.move(digest, target)
        return 0


class StagedFiles:
    """The uploads of one transaction. Call `upload` before each try, and `check` as its first step."""

    def __init__(self, engine: Engine, files: KeptFiles, uploads: Iterable[Upload]) -> None:
        self._engine = engine
        self._files = files
        self._waiting = [each for each in uploads if each.meme.picture or each.features]
        self._done: list[Upload] = []
        self._written: list[Upload] = []  # with those that a move has made stale
        self._counts: dict[str, int] = {}  # of each picture's moves, before it was uploaded or looked for
        self._stored: set[str] = set()
        self._being_moved: set[str] = set()

    def upload(self) -> None:
        self._files.move(self._being_moved)
        waiting, self._waiting, self._being_moved = self._waiting, [], set()
        if digests := {each.meme.picture.digest for each in waiting if each.meme.picture}:
            with self._engine.connect() as connection:
                self._counts = file_moves.counts(connection, digests) | self._counts
        for some in in_chunks(waiting, _UPLOADED_AT_ONCE):
            images = [each.read_image() if each.read_image else None for each in some]
            self._done += some
            self._written += (each for each in some if each.read_image or each.features)
            with _translating_errors():
                stored = self._files.pictures.blobs.each(lambda pair: self._put(*pair), zip(some, images, strict=True))
            self._stored.update(filter(None, stored))

    def check(self, connection: Connection) -> None:
        """Raises UploadAgainError if a move may have taken away a picture, or may be about to.

        It reads the counts last, so that it also finds a move that finishes between its two reads.
        """
        self._being_moved = {move.digest for move in file_moves.unfinished(connection, self._counts)}
        counts = file_moves.counts(connection, self._counts)
        if stale := self._being_moved | {digest for digest in counts if counts[digest] != self._counts[digest]}:
            self._counts = {digest: count for digest, count in self._counts.items() if digest not in stale}
            self._stored -= stale
            hidden, again = quarantined(connection), (each for each in self._done if _digest(each.meme) in stale)
            self._waiting = [each for each in again if each.to_the_vault or not hidden.matches(each.meme)]
            self._done = [each for each in self._done if _digest(each.meme) not in stale]
            raise UploadAgainError

    def require(self, needed: Iterable[Upload]) -> None:
        """Raises UploadAgainError if the transaction has kept pictures that it was not expected to."""
        done = {(each.meme.key, each.to_the_vault) for each in self._done}
        if missing := [each for each in needed if each.meme.picture and (each.meme.key, each.to_the_vault) not in done]:
            self._waiting = missing
            raise UploadAgainError

    def has_picture(self, meme: Meme) -> bool:
        """Returns whether the meme's picture is stored. It is true of a meme that has none."""
        return meme.picture is None or meme.picture.digest in self._stored

    def remove_unkept(self) -> None:
        """Deletes the uploads that no row has kept, and moves any that were quarantined or released meanwhile."""
        if self._written:
            with _leaving_to_upkeep():
                with self._engine.connect() as connection:
                    digests = _misplaced(connection, self._written)
                self._files.move(digests)

    def _put(self, upload: Upload, image: bytes | None) -> str | None:
        """Returns the picture's digest if it is now stored."""
        folder, digest = self._files.vault if upload.to_the_vault else self._files.pictures, _digest(upload.meme)
        # A move deletes unfinished writes too. `check` then finds that move.
        if digest and image is not None:
            with suppress(FileNotFoundError):
                folder.put(digest, image)
        for key, features in upload.features.items():
            with suppress(FileNotFoundError):
                self._files.features.put(key, features)
        return digest if digest and (image is not None or folder.has(digest)) else None


def _misplaced(connection: Connection, uploads: Sequence[Upload]) -> set[str]:
    hidden, ordinary = quarantined(connection), [each.meme for each in uploads if not each.to_the_vault]
    kept = kept_among(connection, ordinary)
    unkept = [meme for meme in ordinary if meme.key not in kept or hidden.matches(meme)]
    released = (_digest(each.meme) for each in uploads if each.to_the_vault and not hidden.matches(each.meme))
    return {*filter(None, released), *(file_moves.unneeded(connection, unkept) if unkept else [])}


def _digest(meme: Meme) -> str | None:
    return meme.picture.digest if meme.picture else None


@contextmanager
def _translating_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StoreUnavailableError(f"The home cannot be written to: {error.strerror}.") from error


@contextmanager
def _leaving_to_upkeep() -> Iterator[None]:
    try:
        yield
    except StoreUnavailableError as error:
        log.warning("Some files could not be moved or deleted, so upkeep will do that. %s", error)
