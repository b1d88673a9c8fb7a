"""Deletes posts and memes with all that hangs on them, inside another module's transaction."""

from collections.abc import Collection
from typing import Any

from sqlalchemy import Connection, Select, delete, exists, select

from memesift.schema.meme import Meme, text_lookup
from memesift.store.tables import candidates, holds, labels, memes, reviews, skips, texts, verdicts

HAS_FILES = memes.c.kept_for.is_not(None) | exists().where(labels.c.meme == memes.c.key, labels.c.scope == "meme")
"""Of a meme that has a claim to its picture and its features."""
CLAIMING = memes.c.key.in_(
    select(memes.c.key).where(memes.c.kept_for > "").union(select(labels.c.meme).where(labels.c.scope == "meme"))
)
"""The same, for a query that has no narrower index."""

Keys = Collection[str] | Select[Any]


def delete_posts(connection: Connection, ids: Keys) -> None:
    """No label may be on them."""
    for column in (holds.c.verdict, reviews.c.verdict, verdicts.c.id):
        connection.execute(delete(column.table).where(column.in_(ids)))


def delete_memes(connection: Connection, keys: Keys) -> None:
    """They may have no post, no label and no place among a version's examples."""
    for column in (candidates.c.meme, skips.c.meme, reviews.c.meme, texts.c.meme, memes.c.key):
        connection.execute(delete(column.table).where(column.in_(keys)))


def picture_is_claimed(connection: Connection, digest: str) -> bool:
    return bool(connection.scalar(select(exists().where(memes.c.picture == digest, HAS_FILES))))


def text_is_claimed(connection: Connection, meme: Meme) -> bool:
    """It misses words that were read, and a meme whose picture is too plain to hash. Their features are made again."""
    on_a_picture, alone = text_lookup(meme.text), Meme(None, meme.text, meme.text_as_sent).lookup
    return bool(connection.scalar(select(exists().where(memes.c.lookup.in_([on_a_picture, alone]), HAS_FILES))))
