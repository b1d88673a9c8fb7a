"""Keys, the console's sessions, the audit log, a picture's views, and what erasing needs."""

import sqlalchemy as sa
from alembic import op

revision = "4"
down_revision = "3"

_TIME = sa.DateTime(timezone=True)


def upgrade() -> None:
    op.add_column("memes", sa.Column("view_count", sa.Integer, nullable=False, server_default="1"))
    op.add_column("versions", sa.Column("learnt_erased", sa.Boolean, nullable=False, server_default=sa.false()))
    op.drop_index("ix_memes_kept_for")
    op.create_index("ix_memes_kept", "memes", ["kept_for", "kept_at"])
    if op.get_bind().dialect.name == "sqlite":
        _never_reuse_label_ids()
    op.create_index("ix_labels_verdict", "labels", ["verdict"])
    op.create_table(
        "keys",
        sa.Column("id", sa.String(16), primary_key=True),
        sa.Column("sha256", sa.String(64), nullable=False, unique=True),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("role", sa.String(16), nullable=False),
        sa.Column("per_minute", sa.Integer, nullable=False),
        sa.Column("created_at", _TIME, nullable=False),
        sa.Column("revoked_at", _TIME),
    )
    op.create_table(
        "sessions",
        sa.Column("sha256", sa.String(64), primary_key=True),
        sa.Column("key", sa.String(16), sa.ForeignKey("keys.id"), nullable=False),
        sa.Column("expires_at", _TIME, nullable=False),
    )
    op.create_table(
        "audit_log",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("action", sa.String(32), nullable=False),
        sa.Column("actor", sa.Text, nullable=False),
        sa.Column("details", sa.JSON, nullable=False),
        sa.Column("created_at", _TIME, nullable=False, index=True),
    )


def _never_reuse_label_ids() -> None:
    """Recreates the `labels` table. Foreign keys to it dangle until its rows are copied back, before the commit."""
    labels = sa.Table("labels", sa.MetaData(), autoload_with=op.get_bind(), sqlite_autoincrement=True)
    op.execute("PRAGMA defer_foreign_keys = ON")
    op.execute("CREATE TABLE labels_aside AS SELECT * FROM labels")
    op.drop_table("labels")
    labels.create(op.get_bind())
    op.execute("INSERT INTO labels SELECT * FROM labels_aside")
    op.drop_table("labels_aside")
