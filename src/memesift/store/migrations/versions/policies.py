"""Policies. Every label, review task, version and verdict that is already stored belongs to `hate`."""

import sqlalchemy as sa
from alembic import op

revision = "7"
down_revision = "6"

_HATE_VERDICT = """
    UPDATE verdicts SET policies = {json}('hate', {json}(
        'score', score, 'violates', {violates}, 'decision', {decision}, 'model_decision', model_decision,
        'decided_by', CASE WHEN label_id IS NULL THEN 'model' ELSE 'label' END,
        'label_id', label_id, 'model_version', model_version)),
    decided_by = CASE WHEN label_id IS NOT NULL THEN 'label' WHEN source = 'review' THEN 'quarantine' ELSE 'model' END,
    announcement = CASE coalesce(announced, decision)
        WHEN 'allow' THEN {json}()
        WHEN 'quarantined' THEN {json}('*', 'quarantined')
        ELSE {json}('hate', coalesce(announced, decision)) END"""
_DECISION = "CASE WHEN source = 'review' AND label_id IS NULL THEN model_decision ELSE decision END"


def upgrade() -> None:
    _create_tables()
    for table in ("labels", "reviews", "versions", "promotions", "runs"):
        op.add_column(table, sa.Column("policy", sa.String(40), nullable=False, server_default="hate"))
    op.add_column("labels", sa.Column("revision", sa.Integer, nullable=False, server_default="1"))
    op.add_column("labels", sa.Column("action", sa.String(16), nullable=False, server_default="remove"))
    for table in ("labels", "examples"):
        op.execute(f"ALTER TABLE {table} RENAME COLUMN hateful TO violates")
    with op.batch_alter_table("promotions") as promotions:
        promotions.alter_column("version", nullable=True)
    op.create_index("ix_reviews_policy", "reviews", ["policy", "kind", "label"])

    op.add_column("verdicts", sa.Column("policies", sa.JSON, nullable=False, server_default="{}"))
    op.add_column("verdicts", sa.Column("decided_by", sa.String(16), nullable=False, server_default="model"))
    op.add_column("verdicts", sa.Column("announcement", sa.JSON))
    if op.get_bind().dialect.name == "sqlite":
        dialect = {"json": "json_object", "violates": "json(CASE WHEN hateful THEN 'true' ELSE 'false' END)"}
    else:
        dialect = {"json": "json_build_object", "violates": "hateful"}
    op.execute(_HATE_VERDICT.format(decision=_DECISION, **dialect))
    op.execute("ALTER TABLE verdicts DROP COLUMN announced")


def _create_tables() -> None:
    op.create_table(
        "policies",
        sa.Column("name", sa.String(40), primary_key=True),
        sa.Column("revision", sa.Integer, nullable=False),
        sa.Column("enabled", sa.Boolean, nullable=False),
        sa.Column("disabled_at", sa.DateTime(timezone=True)),
    )
    op.create_table(
        "policy_revisions",
        sa.Column("policy", sa.String(40), sa.ForeignKey("policies.name"), primary_key=True),
        sa.Column("revision", sa.Integer, primary_key=True),
        sa.Column("rule", sa.Text, nullable=False),
        sa.Column("statement", sa.Text),
        sa.Column("priority", sa.String(16), nullable=False),
        sa.Column("action", sa.String(16), nullable=False),
        sa.Column("model", sa.JSON),
        sa.Column("who", sa.Text, nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
    )
    op.create_table(
        "policy_examples",
        sa.Column("policy", sa.String(40), sa.ForeignKey("policies.name"), primary_key=True),
        sa.Column("position", sa.Integer, primary_key=True),
        sa.Column("meme", sa.String(64), sa.ForeignKey("memes.key"), nullable=False, index=True),
        sa.Column("violates", sa.Boolean, nullable=False),
    )
