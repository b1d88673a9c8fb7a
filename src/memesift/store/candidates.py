"""The `candidates` table: the kept memes whose `hate` score was so high or low that they may get a pseudo-label."""

from collections.abc import Iterable
from datetime import UTC, datetime

from sqlalchemy import Connection, func, insert, select

from memesift.store.database import among
from memesift.store.tables import candidates

_COUNT = select(func.count()).select_from(candidates)
_KEYS = select(candidates.c.meme)
_ADD = insert(candidates)


def count(connection: Connection) -> int:
    return connection.execute(_COUNT).scalar_one()


def those_among(connection: Connection, meme_keys: Iterable[str]) -> set[str]:
    return {row.meme for row in among(connection, _KEYS, candidates.c.meme, meme_keys)}


def add(connection: Connection, meme_key: str, hateful: bool, raw_probability: float, model_version: str) -> None:
    scored = {"hateful": hateful, "raw_probability": raw_probability, "model_version": model_version}
    connection.execute(_ADD, {"meme": meme_key, "created_at": datetime.now(UTC), **scored})
