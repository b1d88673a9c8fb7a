"""The data of the console's Models page. It is not part of the public API."""

from datetime import datetime

from pydantic import BaseModel

from memesift.schema.card import Evaluation, Thresholds
from memesift.schema.retrain import RetrainRun
from memesift.schema.review import Audit
from memesift.schema.version import State


class VersionSummary(BaseModel):
    version: str
    live: bool
    pruned: bool
    state: State
    reason: str | None
    created: datetime
    recipe: str
    validation: Evaluation | None
    """None for a policy's untrained model."""


class ThresholdPoint(BaseModel):
    """The expected results at one review threshold."""

    threshold: float
    precision: float | None
    recall: float
    reviewed: float
    """The share of traffic that is flagged and not blocked."""


class ThresholdCurve(BaseModel):
    cuts: list[ThresholdPoint]
    thresholds: Thresholds
    base_rate: float
    memes_per_day: int
    budgeted: bool
    """Whether `reviews_per_day` sets the threshold."""
    sampled: bool
    """Whether the shares of traffic were measured on a sample of it, and not estimated from held-out memes."""


class Overview(BaseModel):
    policy: str
    versions: list[VersionSummary]
    notices: list[str]
    """A sentence for each replica that does not answer with the live version."""
    rollback_to: str | None
    starter_advice: str | None
    """How to move to a newer starter than the live version has."""
    runs: list[RetrainRun]
    audit: Audit
    dial: ThresholdCurve | None


class ClassProgress(BaseModel):
    labels: int
    needed: int
    """How many more labels on distinct pictures give the gate enough, in 99% of cases."""


class LabelProgress(BaseModel):
    violating: ClassProgress
    harmless: ClassProgress
    examples: int
    """How many memes a retrain would use, including those of files."""
    new: int
    """How many labels a retrain would train on that the live version was not trained on."""
    without_picture: int
    too_few: str | None
    """The reason that a retrain would give for training nothing, if there are too few labels."""
