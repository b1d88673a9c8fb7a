"""What a review threshold or a version would have changed in past traffic, under one policy."""

from datetime import datetime
from typing import Literal

from pydantic import AwareDatetime, BaseModel, Field

from memesift.schema.card import Thresholds
from memesift.schema.policy import HATE, PolicyName
from memesift.schema.policy_summary import MeasuredShare
from memesift.schema.submission import RequestModel
from memesift.schema.threshold_choice import Threshold
from memesift.schema.words import Words
from memesift_client.replies import Decision


class BacktestRequest(RequestModel):
    policy: PolicyName = HATE
    since: AwareDatetime
    model: str | None = Field(None, min_length=1, max_length=16)
    """A version to score the kept memes with. Without one, the stored scores are used."""
    review_threshold: Threshold | None = None
    """By default, the one that is in force, or that would be if `model` were live."""


class Change(BaseModel):
    before: Decision
    after: Decision
    posts: int


class Flip(Words):
    """A post whose decision would have differed."""

    id: str
    ref: str | None
    meme: str
    has_picture: bool
    posts: int
    """How many of the tested posts have this meme and flip in the same way."""
    before: Decision
    after: Decision
    score_before: float
    score_after: float
    violates: bool | None
    """What people's label on its meme says, if there is one."""


class LabelAgreement(BaseModel):
    """How a model's own decisions compare with people's labels. A meme that is not allowed counts as flagged."""

    agreed: MeasuredShare
    missed: int
    """The violating memes that it allows."""
    wrongly_flagged: int


class Agreement(BaseModel):
    violating: int
    harmless: int
    before: LabelAgreement
    after: LabelAgreement


class Backtest(BaseModel):
    policy: str
    since: datetime
    version: str
    thresholds: Thresholds
    """The ones that were tried. On stored scores only `review` is, and each post that was blocked stays blocked."""
    basis: Literal["stored scores", "kept memes"]
    """With `kept memes`, `after`, `changes` and `changed` are weighted estimates."""
    posts: int
    """Every stored verdict of the period."""
    rescored: int
    """How many kept memes the estimates rest on."""
    before: dict[Decision, int]
    after: dict[Decision, int]
    changes: list[Change]
    changed: int
    changed_interval: tuple[int, int]
    """The 95% interval of `changed`."""
    changed_by_version: dict[str, int]
    """On stored scores, how many of the changed posts each version scored."""
    agreement: Agreement | None
    """None if no meme of the period has a label that can be used."""
    flips: list[Flip]
    """Some of the changed posts, one for each meme, with the most posted first. None is in quarantine."""
    notes: list[str]
    """Sentences on what the figures cover, and on what limits them."""
