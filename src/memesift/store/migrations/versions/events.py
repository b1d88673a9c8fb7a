"""Quarantines, skipped questions, and the webhook's events."""

import sqlalchemy as sa
from alembic import op

revision = "3"
down_revision = "2"

_TIME = sa.DateTime(timezone=True)


def upgrade() -> None:
    op.add_column("reviews", sa.Column("withheld", sa.Boolean, nullable=False, server_default=sa.false()))
    op.create_table(
        "skips",
        sa.Column("who", sa.Text, primary_key=True),
        sa.Column("meme", sa.String(64), sa.ForeignKey("memes.key"), primary_key=True),
        sa.Column("until", _TIME, nullable=False),
    )
    op.create_table(
        "quarantines",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("picture", sa.String(64), nullable=False),
        sa.Column("pdq", sa.LargeBinary),
        sa.Column("who", sa.Text, nullable=False),
        sa.Column("reason", sa.Text),
        sa.Column("created_at", _TIME, nullable=False),
        sa.Column("released_at", _TIME),
        sa.Column("released_by", sa.Text),
    )
    op.create_table(
        "holds",
        sa.Column("verdict", sa.String(32), sa.ForeignKey("verdicts.id"), primary_key=True),
        sa.Column("expires_at", _TIME, nullable=False, index=True),
    )
    op.create_table(
        "events",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("message_id", sa.String(36), nullable=False, unique=True),
        sa.Column("post", sa.Text, nullable=False, index=True),
        sa.Column("body", sa.Text, nullable=False),
        sa.Column("failures", sa.Integer, nullable=False),
        sa.Column("created_at", _TIME, nullable=False),
        sa.Column("due_at", _TIME, nullable=False, index=True),
    )
