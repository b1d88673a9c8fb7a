"""Deletes posts and memes with the rows that refer to them, and finds the files that memes still need."""

from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, delete, exists, select, update

from memesift.schema.meme import TRAINING_SPLITS, Meme, text_lookup
from memesift.store import clusters, hash_lists, holds, judgements, matches, policies, removals, review_tasks
from memesift.store.concurrent_writes import is_concurrent, require_exclusive
from memesift.store.tables import (
    candidates,
    examples,
    labels,
    memes,
    policy_examples,
    reviews,
    texts,
    verdicts,
    versions,
)

# Of the memes of a raid, only the one that is kept for training keeps its files.
_KEEPS_FILES = (labels.c.scope == "meme") & labels.c.raid.is_(None)
HAS_FILES = memes.c.kept_for.is_not(None) | exists().where(labels.c.meme == memes.c.key, _KEEPS_FILES)
"""The condition that a meme needs its picture and its features to be kept."""
CLAIMING = memes.c.key.in_(
    select(memes.c.key).where(memes.c.kept_for > "").union(select(labels.c.meme).where(_KEEPS_FILES))
)
"""The same as `HAS_FILES`, for a query that has no better index."""
IS_AN_EXAMPLE = exists().where(examples.c.meme == memes.c.key) | exists().where(policy_examples.c.meme == memes.c.key)
"""The condition that a meme is an example of a version, or of a policy's latest revision."""


def delete_posts(connection: Connection, ids: Collection[str]) -> None:
    """Deletes posts with their holds, removals and review tasks. No label may refer to them."""
    holds.end(connection, ids)
    removals.delete_on(connection, ids)
    review_tasks.delete_by(connection, reviews.c.verdict, ids)
    connection.execute(delete(verdicts).where(verdicts.c.id.in_(ids)))


def lock_for_deletion(connection: Connection, keys: Collection[str]) -> None:
    """Makes sure that no concurrent batch has posted these memes again, or can do so before they are deleted."""
    if keys and is_concurrent(connection):
        free = select(memes.c.key).where(memes.c.key.in_(keys)).with_for_update(skip_locked=True)
        are_locked = len(connection.execute(free).all()) == len(keys)
        if not are_locked or connection.scalar(select(exists().where(verdicts.c.meme.in_(keys)))):
            require_exclusive(connection)


def delete_memes(connection: Connection, keys: Collection[str]) -> None:
    """Deletes memes with the rows that refer to them. They must have no post, no label and no training example."""
    review_tasks.delete_by(connection, reviews.c.meme, keys)
    review_tasks.delete_skips(connection, keys)
    policies.delete_examples(connection, keys)
    matches.delete_about(connection, keys)
    judgements.delete_about(connection, keys)
    hash_lists.delete_entries(connection, keys)
    clusters.replace_leaders(connection, keys)
    for column in (candidates.c.meme, texts.c.meme, memes.c.key):
        connection.execute(delete(column.table).where(column.in_(keys)))


def delete_training_examples(connection: Connection, keys: Collection[str]) -> None:
    """Removes memes from every version's examples, and marks the versions that were trained on them."""
    trained = select(examples.c.version).where(examples.c.meme.in_(keys), examples.c.split.in_(TRAINING_SPLITS))
    connection.execute(update(versions).where(versions.c.number.in_(trained)).values(learnt_erased=True))
    connection.execute(delete(examples).where(examples.c.meme.in_(keys)))


def delete_candidates(connection: Connection, keys: Collection[str], *conditions: ColumnElement[bool]) -> None:
    connection.execute(delete(candidates).where(candidates.c.meme.in_(keys), *conditions))


def release_pictures(connection: Connection, which: ColumnElement[bool]) -> Sequence[Row[Any]]:
    """Stops keeping these memes' pictures, and returns the memes' rows as they were. The caller moves the files.

    A meme that a version or a policy has as an example is kept for training instead.
    """
    connection.execute(update(memes).where(which, IS_AN_EXAMPLE).values(kept_for="training"))
    rows = connection.execute(select(memes).where(which, ~IS_AN_EXAMPLE)).all()
    keys = [row.key for row in rows]
    connection.execute(update(memes).where(memes.c.key.in_(keys)).values(kept_for=None))
    delete_candidates(connection, keys)
    judgements.erase_reasons(connection, keys)
    return rows


def picture_is_claimed(connection: Connection, digest: str) -> bool:
    return bool(connection.scalar(select(exists().where(memes.c.picture == digest, HAS_FILES))))


def text_is_claimed(connection: Connection, meme: Meme) -> bool:
    """Returns whether a meme still needs the features of this text.

    It overlooks a meme whose text came from OCR, or whose picture is too plain to hash. That is safe, because deleted
    features are computed again.
    """
    on_a_picture, alone = text_lookup(meme.text), Meme(None, meme.text, meme.text_as_sent).lookup
    return bool(connection.scalar(select(exists().where(memes.c.lookup.in_([on_a_picture, alone]), HAS_FILES))))
