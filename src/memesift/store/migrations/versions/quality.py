"""Second opinions, checks against trusted labels, and the labels that a model doubts."""

import sqlalchemy as sa
from alembic import op

revision = "11"
down_revision = "10"


def upgrade() -> None:
    op.add_column("reviews", sa.Column("checked", sa.Integer, index=True))
    op.create_index("ix_labels_source", "labels", ["source"])
    op.create_table(
        "opinions",
        sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("review", sa.String(32), nullable=False, unique=True),
        sa.Column("kind", sa.String(16), nullable=False),
        sa.Column("checked", sa.Integer, sa.ForeignKey("labels.id"), nullable=False, index=True),
        sa.Column("violates", sa.Boolean, nullable=False),
        sa.Column("who", sa.Text, nullable=False),
        sa.Column("reason", sa.Text),
        sa.Column("language", sa.String(16)),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
    )
    op.create_table(
        "doubts",
        sa.Column("label", sa.Integer, sa.ForeignKey("labels.id"), primary_key=True),
        sa.Column("doubt", sa.Float, nullable=False),
    )
