"""The first tables."""

from datetime import datetime

import sqlalchemy as sa
from alembic import op

revision = "1"
down_revision = None


def _created_at(index: bool = False) -> sa.Column[datetime]:
    return sa.Column("created_at", sa.DateTime(timezone=True), nullable=False, index=index)


def upgrade() -> None:
    op.create_table(
        "memes",
        sa.Column("key", sa.String(64), primary_key=True),
        sa.Column("lookup", sa.String(64), nullable=False, index=True),
        sa.Column("text", sa.Text, nullable=False),
        sa.Column("picture", sa.String(64), index=True),
        sa.Column("pdq", sa.LargeBinary),
        sa.Column("kept_for", sa.String(16), index=True),
        sa.Column("kept_at", sa.DateTime(timezone=True)),
        _created_at(),
    )
    op.create_table(
        "verdicts",
        sa.Column("id", sa.String(32), primary_key=True),
        sa.Column("meme", sa.String(64), sa.ForeignKey("memes.key"), nullable=False, index=True),
        sa.Column("ref", sa.Text, index=True),
        sa.Column("sender", sa.Text),
        sa.Column("raw_probability", sa.Float, nullable=False),
        sa.Column("score", sa.Float, nullable=False),
        sa.Column("hateful", sa.Boolean, nullable=False),
        sa.Column("decision", sa.String(8), nullable=False),
        sa.Column("model_decision", sa.String(8), nullable=False),
        sa.Column("source", sa.String(8), nullable=False),
        sa.Column("label_id", sa.Integer),
        sa.Column("model_version", sa.String(16), nullable=False),
        _created_at(index=True),
        sa.Index("ix_verdicts_version_time", "model_version", "created_at"),
    )
    op.create_table(
        "candidates",
        sa.Column("meme", sa.String(64), sa.ForeignKey("memes.key"), primary_key=True),
        sa.Column("hateful", sa.Boolean, nullable=False),
        sa.Column("raw_probability", sa.Float, nullable=False),
        sa.Column("model_version", sa.String(16), nullable=False),
        _created_at(),
    )
    op.create_table(
        "versions",
        sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("sha256", sa.String(64), nullable=False),
        sa.Column("fingerprint", sa.String(64), nullable=False),
        sa.Column("card", sa.JSON, nullable=False),
        sa.Column("reason", sa.Text),
        sa.Column("pruned", sa.Boolean, nullable=False),
        sa.Column("waiting", sa.Boolean, nullable=False),
    )
    op.create_table(
        "examples",
        sa.Column("version", sa.Integer, sa.ForeignKey("versions.number"), primary_key=True),
        sa.Column("position", sa.Integer, primary_key=True),
        sa.Column("meme", sa.String(64), sa.ForeignKey("memes.key"), nullable=False, index=True),
        sa.Column("hateful", sa.Boolean, nullable=False),
        sa.Column("split", sa.String(16), nullable=False),
        sa.Column("source", sa.String(16), nullable=False),
    )
    op.create_table(
        "promotions",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("version", sa.Integer, sa.ForeignKey("versions.number"), nullable=False),
        sa.Column("rollback", sa.Boolean, nullable=False),
        _created_at(),
    )
