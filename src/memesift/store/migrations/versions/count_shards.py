"""Shards of the daily counts, so that batches which are recorded at the same time change different rows."""

import sqlalchemy as sa
from alembic import op

revision = "15"
down_revision = "14"

_COLUMNS = "day, breakdown, name, figure, amount"


def upgrade() -> None:
    # SQLite cannot change a table's primary key.
    op.execute("CREATE TEMPORARY TABLE earlier_counts AS SELECT * FROM daily_counts")
    op.drop_table("daily_counts")
    op.create_table(
        "daily_counts",
        sa.Column("day", sa.Date, primary_key=True),
        sa.Column("breakdown", sa.String(8), primary_key=True),
        sa.Column("name", sa.String(40), primary_key=True),
        sa.Column("figure", sa.String(40), primary_key=True),
        sa.Column("shard", sa.Integer, primary_key=True, server_default="0"),
        sa.Column("amount", sa.BigInteger, nullable=False),
        sqlite_with_rowid=False,
    )
    op.execute(f"INSERT INTO daily_counts ({_COLUMNS}) SELECT {_COLUMNS} FROM earlier_counts")
    op.drop_table("earlier_counts")
