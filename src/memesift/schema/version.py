"""A stored model version, and what a replica reports about the version that it serves."""

from typing import Literal

from pydantic import BaseModel

from memesift.schema.card import ModelCard
from memesift.schema.errors import HomeError

State = Literal[
    "live", "loading", "failed to load", "answering", "waiting", "rejected", "rolled back", "pruned", "stored"
]


class VersionChangedError(HomeError):
    """A promotion or rollback was refused because the versions have changed since the caller saw them."""

    status, code = 409, "version_changed"


class Version(BaseModel):
    version: str
    live: bool
    pruned: bool
    """Whether its archive was deleted. The row stays, so that a version number is never used twice."""
    reason: str | None
    """The gate's reason for its decision, if `retrain` made this version."""
    waiting: bool = False
    """Whether it waits for a person to promote it."""
    sha256: str
    card: ModelCard


class Replica(BaseModel):
    """The status that one running service reports."""

    host: str
    answering: str | None
    """The version that scores its traffic. It differs from the live version while that loads, or if loading fails."""
    failed: list[str] = []
    """The versions whose last attempt to load failed."""
    failed_policies: dict[str, str] = {}
    """For each policy but `hate` whose live version cannot be loaded, that version."""
