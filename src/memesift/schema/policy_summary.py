"""A policy with its measured figures, as `memesift policies list` and the console's Policies page show it."""

from pydantic import BaseModel

from memesift.schema.policy import Policy


class MeasuredShare(BaseModel):
    some: int
    of: int
    share: float
    interval: tuple[float, float]
    """The 95% Clopper-Pearson interval of `share`."""


class PolicySummary(Policy):
    live_version: str | None
    """The version that scores it, or will once it is enabled. None if there is none."""
    labels: int
    """How many memes have a label under it that has not been undone."""
    precision: MeasuredShare | None
    """Of the model's latest flags that people have answered under this revision, those that they confirmed."""
    flagged: MeasuredShare | None
    """Of the latest posts that it scored, those that its model did not allow."""
    waiting: int
    """How many review tasks wait under it."""
    unmeasured: bool
    """Whether it is a shipped policy whose accuracy was never measured, and that has no `precision` here either."""
    notices: list[str]
    """Sentences about how it is scored that a user would not expect. Commands are in backticks."""
