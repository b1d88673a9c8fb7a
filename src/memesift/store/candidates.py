"""The `candidates` table: the kept memes whose `hate` score was so high or low that they may get a pseudo-label."""

from datetime import UTC, datetime

from sqlalchemy import Connection, func, insert, select

from memesift.store.tables import candidates

_COUNT = select(func.count()).select_from(candidates)


def count(connection: Connection) -> int:
    return connection.execute(_COUNT).scalar_one()


def has(connection: Connection, meme_key: str) -> bool:
    return connection.scalar(select(candidates.c.meme).where(candidates.c.meme == meme_key)) is not None


def add(connection: Connection, meme_key: str, hateful: bool, raw_probability: float, model_version: str) -> None:
    scored = {"hateful": hateful, "raw_probability": raw_probability, "model_version": model_version}
    connection.execute(insert(candidates).values(meme=meme_key, created_at=datetime.now(UTC), **scored))
