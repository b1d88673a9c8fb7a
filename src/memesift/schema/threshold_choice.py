"""An admin's choice of a policy's review threshold: a fixed score, a review budget, or the version's own."""

from datetime import datetime
from typing import Annotated, Self

from pydantic import BaseModel, Field, model_validator

from memesift.schema.card import Thresholds
from memesift.schema.errors import HomeError
from memesift.schema.submission import RequestModel

Threshold = Annotated[float, Field(ge=0, le=1, allow_inf_nan=False, strict=True)]
_PerDay = Annotated[int, Field(ge=1, le=10**9, strict=True)]


class ThresholdChangedError(HomeError):
    """A change was refused because someone else has changed the threshold since the caller saw it."""

    status, code = 409, "threshold_changed"


class ThresholdRequest(RequestModel):
    """With no field set, it asks for the version's own threshold."""

    review_threshold: Threshold | None = None
    reviews_per_day: _PerDay | None = None
    memes_per_day: _PerDay | None = None
    """The traffic of which `reviews_per_day` is a share. If it is left out, it is measured."""

    @model_validator(mode="after")
    def _is_one_choice(self) -> Self:
        if self.reviews_per_day and self.review_threshold is not None:
            raise ValueError("Give either a review threshold or a number of reviews per day, and not both.")
        if self.memes_per_day and not self.reviews_per_day:
            raise ValueError("A number of memes per day needs a number of reviews per day.")
        return self


class ThresholdChoice(BaseModel):
    id: int
    policy: str
    review_threshold: float | None
    reviews_per_day: int | None
    memes_per_day: int | None
    version: str
    revision: int
    """The live version and the policy's revision when it was chosen. A fixed threshold applies only to those."""
    who: str
    created_at: datetime

    @property
    def budget(self) -> float | None:
        """The share of traffic that may be sent to review, if this is a budget."""
        return self.reviews_per_day / self.memes_per_day if self.reviews_per_day and self.memes_per_day else None

    def __str__(self) -> str:
        if self.review_threshold is not None:
            return f"a fixed threshold of {self.review_threshold:g} for version {self.version}"
        if self.budget:
            return f"a budget of {self.reviews_per_day:,} reviews in {self.memes_per_day:,} memes a day"
        return "the version's own threshold"


class ThresholdState(BaseModel):
    """The thresholds of a policy's live version, and where the review threshold comes from."""

    policy: str
    version: str
    thresholds: Thresholds
    origin: str
    notices: list[str]
    """Sentences on why an admin's choice does not apply. In these and in `origin`, settings are in backticks."""
    takes_a_budget: bool
    choice: ThresholdChoice | None
    """The one that applies."""
    choices: list[ThresholdChoice]
    """The latest that have not been undone, oldest first. An undo removes the last."""
