"""One row for each distinct meme, and the pictures of those that are kept."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from datetime import UTC, datetime
from functools import lru_cache, partial
from typing import Any, Literal

from sqlalchemy import Column, Connection, Engine, Row, Select, bindparam, select, update
from sqlalchemy.dialects import postgresql, sqlite

from memesift.decisions.copies import Pictures, look_alike
from memesift.inputs.pictures import known_picture, read_again
from memesift.inputs.text import normalise
from memesift.schema.errors import NotFoundError
from memesift.schema.meme import Meme
from memesift.store.database import among, writing
from memesift.store.files import PictureFiles
from memesift.store.tables import memes
from memesift.store.words import add_texts

KeptFor = Literal["training", "candidate", "flagged", "sample", "report", "nothing"]
"""All but `training` last only for a time. `nothing` has lost its place, and is yet to be deleted."""

_ADD = {
    name: insert(memes).on_conflict_do_nothing().returning(memes.c.key, memes.c.text)
    for name, insert in (("sqlite", sqlite.insert), ("postgresql", postgresql.insert))
}
_KEPT = select(memes.c.key).where(memes.c.key.in_(bindparam("keys", expanding=True)), memes.c.kept_for != "nothing")
_FOR_TRAINING = update(memes).where(memes.c.key == bindparam("meme")).values(kept_for="training")


class Memes:
    def __init__(self, engine: Engine, pictures: PictureFiles) -> None:
        self._engine = engine
        self._pictures = pictures

    def put_picture(self, meme: Meme, image: bytes | None) -> Meme:
        """Stores the picture's file, and returns the meme with its pixels on disk instead of in memory."""
        if meme.picture is None or image is None:
            return meme
        self._pictures.put(meme.picture.digest, image)
        return replace(meme, picture=read_again(meme.picture, partial(self._pictures.get, meme.picture.digest)))

    def is_whole(self, meme: Meme) -> bool:
        """Whether its picture, if it has one, is here."""
        return meme.picture is None or self._pictures.has(meme.picture.digest)

    def are_whole(self, wanted: Iterable[Meme]) -> list[bool]:
        return self._pictures.blobs.each(self.is_whole, wanted)

    def writing_about(self, *about: Meme) -> AbstractContextManager[Connection]:
        """A transaction that may touch their pictures. A bucket that hangs is found out before others must wait."""
        if self._pictures.blobs.is_remote and (pictured := next((each for each in about if each.picture), None)):
            self.is_whole(pictured)
        return writing(self._engine)

    def image(self, meme: Meme) -> bytes | None:
        return self._pictures.get(meme.picture.digest) if meme.picture and self.is_whole(meme) else None

    def keep_for_training(self, kept: Iterable[Meme]) -> None:
        """Their pictures must have been put."""
        with writing(self._engine) as connection:
            keep_for_training(connection, list(kept))

    def get(self, key: str) -> Meme:
        with self._engine.connect() as connection:
            if row := connection.execute(select(memes).where(memes.c.key == key)).first():
                return self.from_row(row)
        raise NotFoundError("No meme has that id.")

    def from_row(self, row: Row[Any]) -> Meme:
        """`row` gives `text`, `picture`, `pdq` and `view_count`."""
        read = partial(self._pictures.get, row.picture)
        picture = known_picture(read, row.picture, row.pdq, row.view_count) if row.picture else None
        return Meme(picture, normalise(row.text), row.text)


def add_memes(connection: Connection, seen: Iterable[Meme]) -> None:
    add_texts(connection, connection.execute(_ADD[connection.dialect.name], [_as_row(meme) for meme in seen]))


def keep_for_training(connection: Connection, kept: Sequence[Meme]) -> None:
    if kept:
        add_memes(connection, kept)
        connection.execute(_FOR_TRAINING, [{"meme": meme.key, "view_count": _view_count(meme)} for meme in kept])


def keep(connection: Connection, meme: Meme, reason: KeptFor) -> bool:
    """True if it was not kept before, and so its picture must now be put."""
    free = memes.c.kept_for.is_(None) | (memes.c.kept_for == "nothing")
    claim = update(memes).where(memes.c.key == meme.key, free).values(kept_for=reason, kept_at=datetime.now(UTC))
    return connection.execute(claim).rowcount == 1


def kept_among(connection: Connection, wanted: Sequence[Meme]) -> set[str]:
    """Their keys."""
    return set(connection.scalars(_KEPT, {"keys": [meme.key for meme in wanted]}))


def rows_about(
    connection: Connection, query: Select[Any], lookup: Column[str], wanted: Sequence[Meme]
) -> list[list[Row[Any]]]:
    """For each meme, the rows that are about it or a copy of it.

    `query` gives `lookup`, `meme`, `pdq` and `view_count`.
    """
    found = _by_lookup(connection, query, lookup, wanted)
    return [
        [row for row in found[meme.lookup] if row.meme == meme.key or look_alike(_whole_pdq(row), meme.whole_pdq)]
        for meme in wanted
    ]


def rows_about_any(
    connection: Connection, query: Select[Any], lookup: Column[str], wanted: Sequence[Meme]
) -> list[Row[Any]]:
    """The same rows, each once. It stays quick where `wanted` are thousands of copies of one meme."""
    hashed = defaultdict(list)
    for meme in wanted:
        hashed[meme.lookup].append((meme.key, meme.whole_pdq))
    about = []
    for text, rows in _by_lookup(connection, query, lookup, wanted).items():
        pictures = Pictures(hashed[text])
        about += [row for row in rows if pictures.hold(row.meme, _whole_pdq(row))]
    return about


def _whole_pdq(row: Row[Any]) -> bytes | None:
    return row.pdq if row.view_count == 1 else None


def _by_lookup(
    connection: Connection, query: Select[Any], lookup: Column[str], wanted: Sequence[Meme]
) -> dict[str, list[Row[Any]]]:
    found = defaultdict(list)
    for row in among(connection, _of_some(query, lookup), (meme.lookup for meme in wanted)):
        found[row.lookup].append(row)
    return found


@lru_cache(maxsize=32)
def _of_some(query: Select[Any], lookup: Column[str]) -> Select[Any]:
    """Building a statement takes SQLAlchemy longer than running it, and some of these run for every batch."""
    return query.where(lookup.in_(bindparam("some", expanding=True)))


def _view_count(meme: Meme) -> int:
    return meme.picture.view_count if meme.picture else 1


def _as_row(meme: Meme) -> dict[str, object]:
    return {
        "key": meme.key,
        "lookup": meme.lookup,
        "text": meme.text_as_sent,
        "picture": meme.picture.digest if meme.picture else None,
        "pdq": meme.pdq,
        "view_count": _view_count(meme),
        "created_at": datetime.now(UTC),
    }
