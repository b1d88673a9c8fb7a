"""One row for each distinct meme, and the pictures of those that are kept."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any, Literal

from sqlalchemy import Connection, Engine, Row, func, select, update
from sqlalchemy.dialects.sqlite import insert

from memesift.inputs.pictures import decode_pixels
from memesift.inputs.text import normalise
from memesift.schema.meme import Meme, Picture
from memesift.store.blobs import PictureFiles
from memesift.store.tables import memes

KeptFor = Literal["training", "candidate", "flagged", "sample"]


class Memes:
    def __init__(self, engine: Engine, pictures: PictureFiles) -> None:
        self._engine = engine
        self._pictures = pictures

    def put_picture(self, meme: Meme, image: bytes | None) -> Meme:
        """Stores the picture's file, and returns the meme with its pixels on disk instead of in memory."""
        if meme.picture is None or image is None:
            return meme
        self._pictures.put(meme.picture.digest, image)
        return replace(meme, picture=self._stored(meme.picture.digest, meme.picture.pdq, meme.picture.stem))

    def keep_for_training(self, kept: Iterable[Meme]) -> None:
        """Their pictures must have been put."""
        if rows := [_as_row(meme) | {"kept_for": "training"} for meme in kept]:
            statement = insert(memes).on_conflict_do_update(index_elements=["key"], set_={"kept_for": "training"})
            with self._engine.begin() as connection:
                connection.execute(statement, rows)

    def from_row(self, row: Row[Any]) -> Meme:
        return Meme(self._stored(row.picture, row.pdq) if row.picture else None, normalise(row.text), row.text)

    def _stored(self, digest: str, pdq: bytes | None, stem: str | None = None) -> Picture:
        return Picture(digest, lambda: decode_pixels(self._pictures.get(digest)), pdq, stem)


def add_memes(connection: Connection, seen: Iterable[Meme]) -> None:
    connection.execute(insert(memes).on_conflict_do_nothing(), [_as_row(meme) for meme in seen])


def claim_room(connection: Connection, meme: Meme, reason: KeptFor, cap: int, outranks: Sequence[KeptFor] = ()) -> bool:
    """Marks a meme as kept for `reason`, unless `cap` memes are, or it has a reason that this does not outrank."""
    free = memes.c.kept_for.is_(None) | memes.c.kept_for.in_(outranks)
    kept = select(func.count()).select_from(memes).where(memes.c.kept_for == reason).correlate(None).scalar_subquery()
    claim = update(memes).where(memes.c.key == meme.key, free, kept < cap).values(kept_for=reason)
    return connection.execute(claim).rowcount == 1


def _as_row(meme: Meme) -> dict[str, object]:
    return {
        "key": meme.key,
        "text": meme.text_as_sent,
        "picture": meme.picture.digest if meme.picture else None,
        "pdq": meme.picture.pdq if meme.picture else None,
        "created_at": datetime.now(UTC),
    }
