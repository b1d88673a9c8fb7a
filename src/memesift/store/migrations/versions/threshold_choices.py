"""The review budgets and thresholds that admins set."""

import sqlalchemy as sa
from alembic import op

revision = "9"
down_revision = "8"


def upgrade() -> None:
    op.create_table(
        "threshold_choices",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("policy", sa.String(40), nullable=False),
        sa.Column("review_threshold", sa.Float),
        sa.Column("reviews_per_day", sa.Integer),
        sa.Column("memes_per_day", sa.Integer),
        sa.Column("version", sa.String(16), nullable=False),
        sa.Column("revision", sa.Integer, nullable=False),
        sa.Column("who", sa.Text, nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("undone_at", sa.DateTime(timezone=True)),
    )
