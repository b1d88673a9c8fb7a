"""The judge's order of the review queue, its leave to settle reviews, and the sample by which people check it."""

import sqlalchemy as sa
from alembic import op

revision = "13"
down_revision = "12"


def upgrade() -> None:
    op.add_column("judgements", sa.Column("is_sampled", sa.Boolean))
    op.add_column("judgements", sa.Column("is_swayed", sa.Boolean))
    op.add_column("reviews", sa.Column("judged", sa.String(16)))
    op.add_column("reviews", sa.Column("for_people", sa.Boolean, nullable=False, server_default=sa.false()))
    is_judged, columns = sa.text("judged IS NOT NULL"), ["label", "kind", "judged", "priority"]
    op.create_index("ix_reviews_judged", "reviews", columns, sqlite_where=is_judged, postgresql_where=is_judged)
    op.create_table(
        "judge_grants",
        sa.Column("policy", sa.String(40), primary_key=True),
        sa.Column("answer", sa.String(16), primary_key=True),
        sa.Column("judge", sa.String(64), nullable=False),
        sa.Column("model", sa.Text, nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("settled", sa.Integer, nullable=False),
        sa.Column("stepped_back", sa.Text),
    )
