"""Deletes posts and memes with the rows that refer to them, and finds the files that memes still need."""

from collections.abc import Collection

from sqlalchemy import Connection, delete, exists, select

from memesift.schema.meme import Meme, text_lookup
from memesift.store import holds, policies, review_tasks
from memesift.store.tables import candidates, labels, memes, reviews, texts, verdicts

HAS_FILES = memes.c.kept_for.is_not(None) | exists().where(labels.c.meme == memes.c.key, labels.c.scope == "meme")
"""The condition that a meme needs its picture and its features to be kept."""
CLAIMING = memes.c.key.in_(
    select(memes.c.key).where(memes.c.kept_for > "").union(select(labels.c.meme).where(labels.c.scope == "meme"))
)
"""The same as `HAS_FILES`, for a query that has no better index."""


def delete_posts(connection: Connection, ids: Collection[str]) -> None:
    """Deletes posts with their holds and review tasks. No label may refer to them."""
    holds.end(connection, ids)
    review_tasks.delete_by(connection, reviews.c.verdict, ids)
    connection.execute(delete(verdicts).where(verdicts.c.id.in_(ids)))


def delete_memes(connection: Connection, keys: Collection[str]) -> None:
    """Deletes memes with the rows that refer to them. They must have no post, no label and no training example."""
    review_tasks.delete_by(connection, reviews.c.meme, keys)
    review_tasks.delete_skips(connection, keys)
    policies.delete_examples(connection, keys)
    for column in (candidates.c.meme, texts.c.meme, memes.c.key):
        connection.execute(delete(column.table).where(column.in_(keys)))


def picture_is_claimed(connection: Connection, digest: str) -> bool:
    return bool(connection.scalar(select(exists().where(memes.c.picture == digest, HAS_FILES))))


def text_is_claimed(connection: Connection, meme: Meme) -> bool:
    """Returns whether a meme still needs the features of this text.

    It overlooks a meme whose text came from OCR, or whose picture is too plain to hash. That is safe, because deleted
    features are computed again.
    """
    on_a_picture, alone = text_lookup(meme.text), Meme(None, meme.text, meme.text_as_sent).lookup
    return bool(connection.scalar(select(exists().where(memes.c.lookup.in_([on_a_picture, alone]), HAS_FILES))))
