"""The indexes that keep search fast in a large home."""

import sqlalchemy as sa
from alembic import op

revision = "5"
down_revision = "4"

_AT_ONCE = 1000
_ON_SQLITE = [
    "CREATE VIRTUAL TABLE trigrams USING fts5("
    "folded, content=texts, content_rowid=id, tokenize='trigram case_sensitive 1', detail=none, columnsize=0)",
    "INSERT INTO trigrams(trigrams) VALUES ('rebuild')",
    "CREATE TRIGGER text_added AFTER INSERT ON texts BEGIN "
    "INSERT INTO trigrams(rowid, folded) VALUES (new.id, new.folded); END",
    "CREATE TRIGGER text_deleted AFTER DELETE ON texts BEGIN "
    "INSERT INTO trigrams(trigrams, rowid, folded) VALUES ('delete', old.id, old.folded); END",
]
_ON_POSTGRESQL = [
    "CREATE EXTENSION IF NOT EXISTS pg_trgm",
    "CREATE INDEX trigrams ON texts USING gin (folded gin_trgm_ops)",
    # ix_reviews_waiting gives PostgreSQL no order, as it does not take IS NULL for an equality.
    "CREATE INDEX ix_reviews_open ON reviews (kind, priority) WHERE label IS NULL",
    "ALTER TABLE events ALTER id TYPE bigint",
    "ALTER SEQUENCE events_id_seq AS bigint",
]


def upgrade() -> None:
    texts = op.create_table(
        "texts",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        sa.Column("meme", sa.String(64), sa.ForeignKey("memes.key"), nullable=False, unique=True),
        sa.Column("folded", sa.Text, nullable=False),
    )
    connection = op.get_bind()
    for rows in connection.exec_driver_sql("SELECT key, text FROM memes WHERE text != ''").partitions(_AT_ONCE):
        connection.execute(texts.insert(), [{"meme": key, "folded": text.casefold()} for key, text in rows])
    for statement in _ON_SQLITE if connection.dialect.name == "sqlite" else _ON_POSTGRESQL:
        op.execute(statement)
    op.drop_index("ix_verdicts_meme")
    op.create_index("ix_verdicts_meme_time", "verdicts", ["meme", "created_at"])
    op.create_index("ix_verdicts_decision_time", "verdicts", ["decision", "created_at"])
