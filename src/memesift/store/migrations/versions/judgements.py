"""The judge's answers, its daily budget and its health."""

import sqlalchemy as sa
from alembic import op

revision = "12"
down_revision = "11"


def upgrade() -> None:
    op.create_table(
        "judgements",
        sa.Column("meme", sa.String(64), sa.ForeignKey("memes.key"), primary_key=True),
        sa.Column("policy", sa.String(40), primary_key=True),
        sa.Column("judge", sa.String(64), primary_key=True),
        sa.Column("model", sa.Text, nullable=False),
        sa.Column("lookup", sa.String(64), nullable=False, index=True),
        sa.Column("purpose", sa.String(16), nullable=False),
        sa.Column("is_copy", sa.Boolean, nullable=False),
        sa.Column("state", sa.String(16), nullable=False),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.Column("asked_at", sa.DateTime(timezone=True), index=True),
        sa.Column("due_at", sa.DateTime(timezone=True)),
        sa.Column("answered_at", sa.DateTime(timezone=True)),
        sa.Column("probability", sa.Float),
        sa.Column("from_logprobs", sa.Boolean),
        sa.Column("is_partial", sa.Boolean),
        sa.Column("reason", sa.Text),
    )
    op.create_table(
        "judge_status",
        sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("counted_at", sa.DateTime(timezone=True)),
        sa.Column("spent", sa.Integer, nullable=False),
        sa.Column("failures", sa.Integer, nullable=False),
        sa.Column("problem", sa.Text),
        sa.Column("paused_until", sa.DateTime(timezone=True)),
    )
