"""Captions, the words that are read in pictures, and languages."""

from typing import Any

import sqlalchemy as sa
from alembic import op

from memesift.inputs.text import normalise
from memesift.store.words import searchable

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
    "verdicts": [("text_source", sa.String(8), "caller"), ("language", sa.String(16), None)],
    "reviews": [("language", sa.String(16), None)],
}
_FOR_A_PICTURE_ALONE = [
    "UPDATE verdicts SET text_source = 'none' WHERE meme IN :keys",
    "UPDATE labels SET words_lookup = 'unread' WHERE hateful AND meme IN :keys",
]


def upgrade() -> None:
    for table, columns in _COLUMNS.items():
        for name, kind, default in columns:
            op.add_column(table, sa.Column(name, kind, nullable=default is None, server_default=default))
    op.create_index("ix_memes_words", "memes", ["words_lookup", "pdq"])
    op.create_index("ix_labels_words_lookup", "labels", ["words_lookup"])
    op.create_index("ix_labels_idempotency_key", "labels", ["idempotency_key"], unique=True)

    connection = op.get_bind()
    _index_plain_spellings(connection)
    rows = connection.exec_driver_sql("SELECT key, text FROM memes WHERE picture IS NOT NULL AND lookup = key")
    alone = [key for key, text in rows if not normalise(text)]
    for start in range(0, len(alone), _AT_ONCE):
        keys: Any = sa.bindparam("keys", alone[start : start + _AT_ONCE], expanding=True)
        for statement in _FOR_A_PICTURE_ALONE:
            connection.execute(sa.text(statement).bindparams(keys))


def _index_plain_spellings(connection: sa.Connection) -> None:
    """Rows are deleted and inserted, because SQLite's index of trigrams does not follow an update."""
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
