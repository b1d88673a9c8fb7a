"""A turn of the loop, and all that it found."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, JsonValue

Outcome = Literal["promoted", "rejected", "skipped"]


class Comparison(BaseModel):
    """Two models' AUROC on the same memes."""

    n: int
    positives: int
    before: float
    after: float
    low: float
    high: float
    """Of the gain. Each is a one-sided 95% bound, by paired bootstrap."""

    @property
    def gain(self) -> float:
        return self.after - self.before

    def __str__(self) -> str:
        return (
            f"AUROC went from {100 * self.before:.1f} to {100 * self.after:.1f} on {self.n} memes "
            f"({100 * self.low:+.1f} to {100 * self.high:+.1f})"
        )


class Pair(BaseModel):
    live: float
    challenger: float


class Findings(BaseModel):
    """What the gate measured. None where there was nothing to measure on."""

    fixed: Comparison | None = None
    held_back: Comparison | None = None
    ece: Pair | None = None
    """Beyond what chance would give on so few memes."""
    reviewed: Pair | None = None
    """The share of traffic that is sent to review for its score."""
    blocked: Pair | None = None
    """The share of traffic."""
    sampled: int | None = None
    """How many sampled posts those shares were measured on. With 0, labelled memes stood in for traffic."""
    recall: Pair | None = None
    """The share of the deciding set's hateful memes that is sent to review or blocked."""
    mentions: dict[str, Pair] = {}
    """By group: how much its name adds to the log-odds of a harmless sentence."""
    new_labels: Comparison | None = None
    """The live model against chance, on the labels that it has not seen."""


class Selection(BaseModel):
    """What one turn added, and how its pseudo-labels came about."""

    labels: int = 0
    """People's, that the live version did not learn from and the challenger does."""
    held_back: int = 0
    without_picture: int = 0
    candidates: int = 0
    """Kept memes of traffic."""
    pool: int = 0
    fell: dict[str, int] = {}
    """How many of those two fell at each step, in order."""
    hateful: int = 0
    not_hateful: int = 0
    control: Comparison | None = None
    """A model without the pseudo-labels, then one with them."""
    pseudo_labels_kept: bool = False


class RetrainResult(BaseModel):
    outcome: Outcome
    reason: str
    version: str | None = None
    """The challenger, when one was trained."""
    waiting: bool = False
    """It is left to a person to promote."""
    selection: Selection = Selection()
    gate: Findings | None = None


class Run(BaseModel):
    """The record of a turn. The challenger's card and examples hold its recipe, seed and data."""

    format: Literal[1] = 1
    started_at: datetime
    finished_at: datetime | None = None
    live: str
    seed: int
    settings: dict[str, JsonValue]
    turn: RetrainResult | None = None
    error: str | None = None

    @property
    def is_running(self) -> bool:
        return self.turn is None and self.error is None
