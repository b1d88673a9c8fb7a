"""The event that the webhook sends to a platform about one of its posts."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from memesift_client.replies import Decision, Label, Statement

EventType = Literal[
    "review.labelled",
    "review.escalated",
    "review.undone",
    "review.expired",
    "review.quarantined",
    "review.held",
    "review.listed",
    "review.judged",
]


class EventData(BaseModel):
    id: str = Field(description="The verdict's id.")
    ref: str | None
    superseded: bool = Field(description="Whether another meme has since been scored under this `ref`.")
    score: float
    decision: Decision | None = Field(
        description="What stands now for the whole post. None if a held post has expired."
    )
    decided_by: str | None = Field(None, description="What gives the post that decision, as in a verdict.")
    policy: str | None = Field(None, description="The policy that the event is about. A quarantine has none.")
    label: Label | None = Field(description="The label that stands now under that policy, with its reason.")
    decisions: dict[str, Decision] = Field({}, description="Each policy's decision now.")
    statement: Statement | None = Field(None, description="With `block`, why the post is removed.")


class Event(BaseModel):
    type: EventType
    timestamp: datetime
    data: EventData
