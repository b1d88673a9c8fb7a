"""The data of the console's Models page. It is not part of the public API."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel

from memesift.schema.card import Thresholds
from memesift.schema.retrain import Comparison, RetrainRun
from memesift.schema.review import Audit
from memesift.schema.threshold_choice import ThresholdState
from memesift.schema.version import State


class VersionComparison(BaseModel):
    """The gate's comparison of a version with the one that was live, on the same memes."""

    against: str
    fixed: Comparison | None
    held_back: Comparison | None


class VersionSummary(BaseModel):
    version: str
    live: bool
    pruned: bool
    state: State
    reason: str | None
    created: datetime
    recipe: str
    is_measured: bool
    """False for a policy's untrained model."""
    is_calibrated: bool
    comparison: VersionComparison | None
    """None unless a retrain made it."""


class Estimate(BaseModel):
    """A share with its 95% interval."""

    value: float
    low: float
    high: float


class ThresholdPoint(BaseModel):
    """The expected results at one review threshold. An untrained model has no precision or recall."""

    threshold: float
    precision: Estimate | None
    recall: Estimate | None
    reviewed: Estimate
    """The share of traffic that is flagged and not blocked."""


class ThresholdCurve(BaseModel):
    cuts: list[ThresholdPoint]
    thresholds: Thresholds
    base_rate: float
    memes_per_day: int
    is_traffic_known: bool
    basis: Literal["recent", "sample", "held out"]
    """Where the shares of traffic come from: recent scores, the sample taken in training, or held-out memes."""
    recent: int
    """How many recent memes the version has scored."""
    held_out_violations: int
    """How many memes the recall was measured on."""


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
    threshold: ThresholdState | None
    """None if no version is live."""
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
