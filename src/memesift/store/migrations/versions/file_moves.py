"""The moves and deletions of files that follow a commit, and the rate limits that replicas share."""

import sqlalchemy as sa
from alembic import op

revision = "14"
down_revision = "13"


def upgrade() -> None:
    op.create_table(
        "file_moves",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        sa.Column("digest", sa.String(64), nullable=False, index=True),
    )
    op.create_table(
        "file_move_counts",
        sa.Column("prefix", sa.String(8), primary_key=True),
        sa.Column("moves", sa.BigInteger, nullable=False),
    )
    op.create_table(
        "rate_limits",
        sa.Column("key", sa.String(16), sa.ForeignKey("keys.id"), primary_key=True),
        sa.Column("used", sa.Float, nullable=False),
        sa.Column("counted_at", sa.Float, nullable=False),
    )
