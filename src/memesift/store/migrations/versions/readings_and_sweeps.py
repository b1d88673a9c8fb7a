"""Captions, the words that are read in pictures, languages, and long jobs that are done in steps."""

import re
from collections import defaultdict
from itertools import groupby
from operator import attrgetter
from typing import Any

import sqlalchemy as sa
from alembic import op

from memesift.inputs.text import normalise
from memesift.matching.hash_index import HashIndex, look_alike
from memesift.store.text_search import searchable

revision = "6"
down_revision = "5"

_AT_ONCE = 1000
_COLUMNS: dict[str, list[tuple[str, Any, Any]]] = {  # each has a name, a type and a default
    "memes": [
        ("caption", sa.Text, ""),
        ("reading", sa.Text, None),
        ("unreadable", sa.Boolean, sa.false()),
        ("reader", sa.String(64), None),
        ("words_lookup", sa.String(64), None),
    ],
    "labels": [("words_lookup", sa.String(64), None), ("idempotency_key", sa.String(64), None)],
    "verdicts": [
        ("text_source", sa.String(8), "caller"),
        ("language", sa.String(16), None),
        ("announced", sa.String(16), None),
    ],
    "events": [("label", sa.Integer, None), ("place", sa.Integer, "0")],
    "reviews": [("language", sa.String(16), None)],
}
_FOR_A_PICTURE_ALONE = [
    "UPDATE verdicts SET text_source = 'none' WHERE meme IN :keys",
    "UPDATE labels SET words_lookup = 'unread' WHERE hateful AND meme IN :keys",
    # Such a label now blocks that picture with any text, and those posts are owed an event.
    "INSERT INTO sweeps (sweep, is_undo, picture, any_words) SELECT 'revision 6', FALSE, picture, TRUE FROM memes "
    "WHERE key IN :keys AND key IN (SELECT meme FROM labels WHERE hateful)",
]
_STANDING_LABELS = """
    SELECT labels.id AS label_id, verdict AS id, ref, labels.hateful, labels.source, scope,
        memes.lookup, picture, pdq, view_count
    FROM labels JOIN memes ON labels.meme = key LEFT JOIN verdicts ON verdict = verdicts.id
    WHERE labels.id NOT IN (SELECT label FROM retractions)"""
_POSTS_OF_LABELLED_MEMES = """
    SELECT id, ref, key, lookup, picture, pdq, view_count FROM verdicts JOIN memes ON meme = key
    WHERE lookup IN (SELECT lookup FROM labels) ORDER BY key"""


def upgrade() -> None:
    for table, columns in _COLUMNS.items():
        for name, kind, default in columns:
            op.add_column(table, sa.Column(name, kind, nullable=default is None, server_default=default))
    op.create_index("ix_memes_words", "memes", ["words_lookup", "pdq"])
    op.create_index("ix_labels_words_lookup", "labels", ["words_lookup"])
    op.create_index("ix_labels_idempotency_key", "labels", ["idempotency_key"], unique=True)
    op.create_index("ix_events_label", "events", ["label"])
    op.create_index("ix_events_order", "events", ["place", "id"])
    op.create_table(
        "sweeps",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        sa.Column("sweep", sa.String(32), nullable=False, index=True),
        sa.Column("is_undo", sa.Boolean, nullable=False),
        sa.Column("lookup", sa.String(64)),
        sa.Column("words_lookup", sa.String(64)),
        sa.Column("picture", sa.String(64)),
        sa.Column("pdq", sa.LargeBinary),
        sa.Column("any_words", sa.Boolean, nullable=False),
    )
    op.create_table(
        "erasures", sa.Column("request", sa.String(64), primary_key=True), sa.Column("plan", sa.JSON, nullable=False)
    )

    op.execute("UPDATE memes SET kept_at = created_at WHERE kept_for = 'training' AND kept_at IS NULL")
    connection = op.get_bind()
    _note_the_labels_that_events_quote(connection)
    _mark_what_platforms_were_told(connection)
    _index_plain_spellings(connection)
    rows = connection.exec_driver_sql("SELECT key, text FROM memes WHERE picture IS NOT NULL AND lookup = key")
    alone = [key for key, text in rows if not normalise(text)]
    for statement in _FOR_A_PICTURE_ALONE:
        _run_for_memes(connection, statement, alone)


def _note_the_labels_that_events_quote(connection: sa.Connection) -> None:
    bodies = connection.exec_driver_sql("SELECT id, body FROM events").all()
    quoted = ((event, re.search(r'"label":{"label_id":(\d+)', body)) for event, body in bodies)
    if rows := [{"event": event, "label": int(found[1])} for event, found in quoted if found]:
        connection.execute(sa.text("UPDATE events SET label = :label WHERE id = :event"), rows)


def _mark_what_platforms_were_told(connection: sa.Connection) -> None:
    """Fills in `announced`. Revision 5 sent each post its decision in the transaction that changed it."""
    connection.exec_driver_sql("UPDATE verdicts SET announced = model_decision WHERE decision != model_decision")
    given: dict[str, list[Any]] = defaultdict(list)
    for label in connection.exec_driver_sql(_STANDING_LABELS):
        given[label.lookup].append(label)
    told = []
    for _, group in groupby(connection.exec_driver_sql(_POSTS_OF_LABELLED_MEMES).all(), attrgetter("key")):
        posts = list(group)
        its = [label for label in given[posts[0].lookup] if _was_the_same_meme(label, posts[0])]
        decided = ((post.id, _label_for(post, its)) for post in posts)
        told += [{"post": post, "announced": "block" if label.hateful else "allow"} for post, label in decided if label]
    if told:
        connection.execute(sa.text("UPDATE verdicts SET announced = :announced WHERE id = :post"), told)
    if listed := connection.exec_driver_sql("SELECT picture, pdq FROM quarantines WHERE released_at IS NULL").all():
        index, rows = HashIndex(map(tuple, listed)), connection.exec_driver_sql("SELECT key, picture, pdq FROM memes")
        keys = [key for key, digest, pdq in rows if index.contains(digest, pdq)]
        _run_for_memes(connection, "UPDATE verdicts SET announced = 'quarantined' WHERE meme IN :keys", keys)


def _label_for(post: Any, labels: list[Any]) -> Any:
    """Returns the label that decided a post by revision 5's rule, among its meme's labels that were not undone."""

    def is_final(label: Any) -> bool:
        return label.source in ("appeal", "admin")

    own = [label for label in labels if label.id == post.id or (post.ref and label.ref == post.ref)]
    rivals = [label for label in labels if label.scope == "meme"]
    if any(label.scope == "post" for label in own):
        rivals = [*own, *filter(is_final, rivals)]
    return max(rivals, key=lambda label: (is_final(label), label.label_id), default=None)


def _was_the_same_meme(one: Any, other: Any) -> bool:
    """Applies revision 5's rule to two rows that have the same lookup."""
    are_stills = one.view_count == other.view_count == 1
    return bool(one.picture == other.picture or (are_stills and look_alike(one.pdq, other.pdq)))


def _run_for_memes(connection: sa.Connection, statement: str, keys: list[str]) -> None:
    for start in range(0, len(keys), _AT_ONCE):
        some: Any = sa.bindparam("keys", keys[start : start + _AT_ONCE], expanding=True)
        connection.execute(sa.text(statement).bindparams(some))


def _index_plain_spellings(connection: sa.Connection) -> None:
    """Adds plain spellings to the index. It deletes and inserts, as SQLite's trigram index ignores an update."""
    texts = sa.table("texts", sa.column("meme"), sa.column("folded"))
    after = sa.text("SELECT key, text FROM memes WHERE key > :key ORDER BY key LIMIT :most")
    last = ""
    while rows := connection.execute(after, {"key": last, "most": _AT_ONCE}).all():
        last = rows[-1].key
        if changed := {
            key: both for key, text in rows if (both := searchable(text)).split() != text.casefold().split()
        }:
            connection.execute(texts.delete().where(texts.c.meme.in_(changed)))
            connection.execute(texts.insert(), [{"meme": key, "folded": both} for key, both in changed.items()])
