"""A version in a home."""

from pydantic import BaseModel

from memesift.schema.card import ModelCard


class Version(BaseModel):
    version: str
    live: bool
    pruned: bool
    """Its archive was deleted. The row stays, so that a number is never used twice."""
    reason: str | None
    """What the gate said, if `retrain` made it."""
    waiting: bool = False
    """The loop has left it to a person to promote."""
    sha256: str
    card: ModelCard
