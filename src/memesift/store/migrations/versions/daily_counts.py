"""Posts' countries, removals and daily counts. `review.removals` fills the new tables when the home is opened."""

import sqlalchemy as sa
from alembic import op

revision = "10"
down_revision = "9"


def upgrade() -> None:
    op.add_column("verdicts", sa.Column("country", sa.String(2)))
    op.create_table(
        "removals",
        sa.Column("verdict", sa.String(32), sa.ForeignKey("verdicts.id"), primary_key=True),
        sa.Column("decided_by", sa.String(16), nullable=False),
        sa.Column("policies", sa.JSON, nullable=False),
        sa.Column("removed_at", sa.DateTime(timezone=True), nullable=False),
    )
    op.create_table(
        "daily_counts",
        sa.Column("day", sa.Date, primary_key=True),
        sa.Column("breakdown", sa.String(8), primary_key=True),
        sa.Column("name", sa.String(40), primary_key=True),
        sa.Column("figure", sa.String(40), primary_key=True),
        sa.Column("amount", sa.BigInteger, nullable=False),
        sqlite_with_rowid=False,
    )
