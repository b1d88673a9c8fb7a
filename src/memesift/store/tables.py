"""The database's tables. A change here needs a migration beside it; a test checks that the two agree."""

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    DateTime,
    Float,
    ForeignKey,
    Integer,
    LargeBinary,
    MetaData,
    String,
    Table,
    Text,
)

metadata = MetaData()

memes = Table(
    "memes",
    metadata,
    Column("key", String(64), primary_key=True),
    Column("text", Text, nullable=False),  # as it was sent, so that a later normaliser starts from the original
    Column("picture", String(64)),
    Column("pdq", LargeBinary),
    Column("kept_for", String(16), index=True),  # why its picture is stored; null when it is not
    Column("created_at", DateTime(timezone=True), nullable=False),
)

verdicts = Table(
    "verdicts",
    metadata,
    Column("id", String(32), primary_key=True),
    Column("meme", ForeignKey("memes.key"), nullable=False, index=True),
    Column("ref", Text, index=True),
    Column("sender", Text),
    Column("raw_probability", Float, nullable=False),
    Column("score", Float, nullable=False),
    Column("decision", String(8), nullable=False),
    Column("model_version", String(16), nullable=False),
    Column("created_at", DateTime(timezone=True), nullable=False, index=True),
)

candidates = Table(
    "candidates",
    metadata,
    Column("meme", ForeignKey("memes.key"), primary_key=True),
    Column("hateful", Boolean, nullable=False),
    Column("raw_probability", Float, nullable=False),
    Column("model_version", String(16), nullable=False),
    Column("created_at", DateTime(timezone=True), nullable=False),
)

# Append-only.
labels = Table(
    "labels",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("meme", ForeignKey("memes.key"), nullable=False, index=True),
    Column("hateful", Boolean, nullable=False),
    Column("who", Text, nullable=False),
    Column("source", String(16), nullable=False),
    Column("created_at", DateTime(timezone=True), nullable=False),
)

versions = Table(
    "versions",
    metadata,
    Column("number", Integer, primary_key=True, autoincrement=False),  # the starter is 0
    Column("sha256", String(64), nullable=False),
    Column("fingerprint", String(64), nullable=False),  # of its recipe and examples
    Column("card", JSON, nullable=False),
    Column("reason", Text),
    Column("pruned", Boolean, nullable=False),
)

examples = Table(
    "examples",
    metadata,
    Column("version", ForeignKey("versions.number"), primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("meme", ForeignKey("memes.key"), nullable=False, index=True),
    Column("hateful", Boolean, nullable=False),
    Column("split", String(8), nullable=False),
    Column("source", String(16), nullable=False),
)

# Append-only. The last row names the live version.
promotions = Table(
    "promotions",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("version", ForeignKey("versions.number"), nullable=False),
    Column("rollback", Boolean, nullable=False),
    Column("created_at", DateTime(timezone=True), nullable=False),
)
