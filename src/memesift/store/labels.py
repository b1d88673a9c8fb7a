"""People's labels. A row is never changed: a later one for the same meme outranks it."""

from collections.abc import Sequence
from datetime import UTC, datetime

from sqlalchemy import Engine, func, insert, select

from memesift.schema.meme import Example
from memesift.store.memes import Memes
from memesift.store.tables import labels, memes


class Labels:
    def __init__(self, engine: Engine, memes: Memes) -> None:
        self._engine = engine
        self._memes = memes

    def add(self, labelled: Sequence[Example], who: str, source: str) -> None:
        """Their memes must have been kept."""
        shared = {"who": who, "source": source, "created_at": datetime.now(UTC)}
        if rows := [shared | {"meme": each.meme.key, "hateful": each.hateful} for each in labelled]:
            with self._engine.begin() as connection:
                connection.execute(insert(labels), rows)

    def current(self) -> list[Example]:
        """The latest label of each meme."""
        latest = select(func.max(labels.c.id)).group_by(labels.c.meme)
        query = select(memes, labels.c.hateful).join_from(labels, memes).where(labels.c.id.in_(latest))
        with self._engine.connect() as connection:
            rows = connection.execute(query.order_by(memes.c.key)).all()
        return [Example(self._memes.from_row(row), row.hateful, source="person") for row in rows]
