"""A version in a home, and a turn of the loop that may have made one."""

from typing import Literal

from pydantic import BaseModel

from memesift.schema.card import ModelCard


class Version(BaseModel):
    version: str
    live: bool
    pruned: bool
    """Its archive was deleted. The row stays, so that a number is never used twice."""
    reason: str | None
    """What the gate said, if `retrain` made it."""
    sha256: str
    card: ModelCard


class Selection(BaseModel):
    """What one turn added, and how its pseudo-labels came about."""

    labels: int = 0
    """People's, new or changed."""
    candidates: int = 0
    pool: int = 0
    pool_confident: int = 0
    left_out: int = 0
    """Already labelled, a repeat, or a copy of a held-out or validation meme."""
    hateful: int = 0
    not_hateful: int = 0


class Turn(BaseModel):
    outcome: Literal["promoted", "rejected", "skipped"]
    reason: str
    version: str | None = None
    """The challenger, when one was trained."""
    selection: Selection = Selection()
