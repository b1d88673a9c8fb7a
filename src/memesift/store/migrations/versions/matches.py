"""Altered copies, hash lists and raids. Upkeep gives signatures to the pictures that are already stored."""

import sqlalchemy as sa
from alembic import op

revision = "8"
down_revision = "7"

_ORIGINALS = """
    INSERT INTO originals (meme, is_scanned)
    SELECT DISTINCT meme, true FROM labels
    WHERE violates AND scope = 'meme' AND id NOT IN (SELECT label FROM retractions)"""


def upgrade() -> None:
    _add_columns()
    _create_tables()
    op.execute(_ORIGINALS)


def _add_columns() -> None:
    for table in ("memes", "quarantines"):
        op.add_column(table, sa.Column("signature", sa.LargeBinary))
    op.add_column("memes", sa.Column("codes", sa.LargeBinary))
    op.add_column("memes", sa.Column("serial", sa.BigInteger))
    op.create_index("ix_memes_codes", "memes", ["serial", "codes"])

    op.add_column("quarantines", sa.Column("serial", sa.Integer, index=True))
    op.add_column("quarantines", sa.Column("is_scanned", sa.Boolean, nullable=False, server_default=sa.true()))
    op.add_column("quarantines", sa.Column("follows", sa.Integer))
    op.add_column("quarantines", sa.Column("held", sa.Boolean, nullable=False, server_default=sa.false()))
    op.create_index("ix_quarantines_copies", "quarantines", ["follows", "picture"])

    op.add_column("labels", sa.Column("raid", sa.BigInteger, index=True))
    op.add_column("reviews", sa.Column("cluster", sa.BigInteger, index=True))
    op.add_column("verdicts", sa.Column("cluster", sa.BigInteger))
    for column in ("cluster", "sender"):
        op.create_index(f"ix_verdicts_{column}_time", "verdicts", [column, "created_at"])
    op.create_index("ix_audit_log_action", "audit_log", ["action"])


def _create_tables() -> None:
    op.create_table(
        "originals",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("meme", sa.String(64), sa.ForeignKey("memes.key"), nullable=False, unique=True),
        sa.Column("is_scanned", sa.Boolean, nullable=False, index=True),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "matches",
        sa.Column("meme", sa.String(64), sa.ForeignKey("memes.key"), primary_key=True),
        sa.Column("original", sa.String(64), sa.ForeignKey("memes.key"), primary_key=True, index=True),
        sa.Column("match", sa.String(8)),
    )
    op.create_table(
        "hash_lists",
        sa.Column("name", sa.String(40), primary_key=True),
        sa.Column("policy", sa.String(40), nullable=False),
        sa.Column("action", sa.String(8), nullable=False),
        sa.Column("distance", sa.Integer, nullable=False),
        sa.Column("size", sa.Integer, nullable=False),
        sa.Column("imported_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("hashes", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "listed",
        sa.Column("meme", sa.String(64), sa.ForeignKey("memes.key"), primary_key=True),
        sa.Column("hash_list", sa.String(40), sa.ForeignKey("hash_lists.name"), primary_key=True, index=True),
        sa.Column("hash", sa.LargeBinary, nullable=False),
        sa.Column("distance", sa.Integer, nullable=False),
    )
    op.create_table(
        "clusters",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        sa.Column("meme", sa.String(64), sa.ForeignKey("memes.key"), nullable=False, index=True),
        sa.Column("expires_at", sa.DateTime(timezone=True), index=True),
        sqlite_autoincrement=True,
    )
