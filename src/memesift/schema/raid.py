"""A raid: many copies of one meme, posted in a short time by many senders."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import AwareDatetime, BaseModel, Field, StrictBool

from memesift.schema.label import Note
from memesift.schema.review import ReviewerRequest
from memesift.schema.submission import Reference
from memesift.schema.words import Words
from memesift_client.replies import Decision, Label

MOST_MEMBERS = 500
"""How many of a raid's memes are shown, and are labelled by one action. Matches decide any others."""


class RaidSummary(BaseModel):
    raid: int
    policy: str = Field(description="The policy of its first open review task, or else its settlement.")
    state: Literal["open", "settled", "lapsed"] = Field(description="It has lapsed if its task is gone unanswered.")
    review: str | None = Field(description="The id of its review task.")
    meme: str | None = Field(description="The meme that its task shows.")
    posts: int
    senders: int = Field(description="All posts that have no sender count as one sender.")
    first_post_at: datetime
    last_post_at: datetime


class Member(Words):
    """One of the distinct memes in a raid."""

    meme: str
    has_picture: bool
    is_kept: bool = Field(description="Whether its picture can be shown. Those from before the raid was raised cannot.")
    match: Literal["certain", "likely"] | None = Field(description="How surely it is a copy of the typical member.")
    is_outlier: bool = Field(description="Its words may say something else, so by default it is left out.")
    is_same: bool = Field(
        description="It certainly has the typical picture and words. By default only these are cleared."
    )
    posts: int
    id: str = Field(description="The verdict of its first post.")
    decision: Decision = Field(description="What stands now for that post.")
    label: Label | None = Field(description="The label that settles that post under the raid's policy.")


class SenderCount(BaseModel):
    sender: str | None
    posts: int


class Interval(BaseModel):
    start: datetime
    posts: int


class Raid(RaidSummary):
    members: list[Member] = Field(description=f"The first {MOST_MEMBERS}, in the order of their first posts.")
    not_shown: int = Field(description="How many more memes it has, later or in quarantine.")
    top_senders: list[SenderCount]
    timeline: list[Interval] = Field(description="Equal intervals from the first post to the last.")
    interval_seconds: int
    as_of: datetime = Field(description="Send it back as `seen_until`.")


class SettleRequest(ReviewerRequest):
    violates: StrictBool
    policy: Reference | None = Field(None, description="By default, the raid's.")
    left_out: Annotated[list[Reference], Field(max_length=MOST_MEMBERS)] | None = Field(
        None,
        description="The `meme` of each member that gets no label. By default, the outliers if the raid violates, "
        "and otherwise all without `is_same`.",
    )
    reason: Note | None = None
    seen_until: AwareDatetime | None = Field(None, description="Memes that were first posted later get no label.")


class Settlement(BaseModel):
    raid: int
    labels: list[int] = Field(description="The ids of the labels that were given or undone, one for each meme.")
    posts: int = Field(description="How many of the raid's posts have those memes.")
