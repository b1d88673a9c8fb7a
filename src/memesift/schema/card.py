"""The model card: all that an archive says about itself."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel

from memesift.schema.meme import LabelSource, Split
from memesift.schema.recipe import Recipe

ARCHIVE_FORMAT = 1


class Calibration(BaseModel):
    """score = sigmoid(slope * logit + intercept)"""

    slope: float = 1.0
    intercept: float = 0.0


class Thresholds(BaseModel):
    review: float = 0.5
    block: float | None = None
    """None blocks nothing."""


class Evaluation(BaseModel):
    n: int
    positives: int
    auroc: float | None
    """None when only one class is present."""
    accuracy: float
    f1: float
    ece: float
    intervals: dict[str, tuple[float, float]]
    """95% bootstrap intervals, by the metric's name."""


class DataFile(BaseModel):
    name: str
    sha256: str
    rows: int
    skipped: int


class ExampleCount(BaseModel):
    split: Split
    source: LabelSource
    memes: int
    hateful: int


class Checkpoint(BaseModel):
    update: int
    loss: float
    """The mean training loss since the previous checkpoint."""
    holdout_auroc: float


class ModelCard(BaseModel):
    format: Literal[1] = 1
    version: str
    parent: str | None
    created: datetime
    memesift: str
    recipe: Recipe
    preprocessing: int
    encoder: str
    """The encoder's identity, under which its features are cached."""
    calibration: Calibration
    thresholds: Thresholds
    files: list[DataFile]
    counts: list[ExampleCount]
    checkpoints: list[Checkpoint]
    validation: Evaluation
    validation_copies: int | None = None
    """How many validation memes have a picture that is also in the training data."""
