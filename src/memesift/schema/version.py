"""A version in a home."""

from typing import Literal

from pydantic import BaseModel

from memesift.schema.card import ModelCard
from memesift.schema.errors import HomeError

State = Literal[
    "live", "loading", "failed to load", "answering", "waiting", "rejected", "rolled back", "pruned", "stored"
]


class VersionChangedError(HomeError):
    """A promotion or rollback was asked for on the strength of versions that have changed since."""

    status, code = 409, "version_changed"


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


class Replica(BaseModel):
    """What one running service reports of itself."""

    host: str
    answering: str | None
    """The version that scores its traffic. It trails the live version while that loads, or if it cannot."""
    failed: list[str] = []
    """The versions whose last attempt to load failed."""
