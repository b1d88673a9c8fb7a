"""People's labels, the queue of reviews, and the loop's runs."""

import sqlalchemy as sa
from alembic import op

revision = "2"
down_revision = "1"

_TIME = sa.DateTime(timezone=True)


def upgrade() -> None:
    op.create_table(
        "labels",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("meme", sa.String(64), sa.ForeignKey("memes.key"), nullable=False, index=True),
        sa.Column("lookup", sa.String(64), nullable=False, index=True),
        sa.Column("verdict", sa.String(32), sa.ForeignKey("verdicts.id")),
        sa.Column("hateful", sa.Boolean, nullable=False),
        sa.Column("who", sa.Text, nullable=False),
        sa.Column("source", sa.String(16), nullable=False),
        sa.Column("scope", sa.String(8), nullable=False),
        sa.Column("reason", sa.Text),
        sa.Column("created_at", _TIME, nullable=False),
    )
    op.create_table(
        "retractions",
        sa.Column("label", sa.Integer, sa.ForeignKey("labels.id"), primary_key=True),
        sa.Column("who", sa.Text, nullable=False),
        sa.Column("created_at", _TIME, nullable=False),
    )
    op.create_table(
        "reviews",
        sa.Column("id", sa.String(32), primary_key=True),
        sa.Column("kind", sa.String(16), nullable=False),
        sa.Column("meme", sa.String(64), sa.ForeignKey("memes.key"), nullable=False, index=True),
        sa.Column("lookup", sa.String(64), nullable=False, index=True),
        sa.Column("verdict", sa.String(32), sa.ForeignKey("verdicts.id"), index=True),
        sa.Column("priority", sa.Float, nullable=False),
        sa.Column("copies", sa.Integer, nullable=False),
        sa.Column("chance", sa.Float),
        sa.Column("context", sa.Text),
        sa.Column("created_at", _TIME, nullable=False),
        sa.Column("expires_at", _TIME),
        sa.Column("asked_at", _TIME, index=True),
        sa.Column("asked_of", sa.Text),
        sa.Column("held_until", _TIME),
        sa.Column("label", sa.Integer, sa.ForeignKey("labels.id")),
        sa.Index("ix_reviews_waiting", "label", "kind", "priority"),
    )
    op.create_table(
        "runs",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("inputs", sa.String(64)),
        sa.Column("outcome", sa.String(16)),
        sa.Column("finished_at", _TIME),
        sa.Column("record", sa.JSON, nullable=False),
    )
