"""The event that the webhook sends to a platform about one of its posts."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from memesift_client.replies import Decision, Label

EventType = Literal["review.labelled", "review.undone", "review.expired", "review.quarantined"]


class EventData(BaseModel):
    id: str = Field(description="The verdict's id.")
    ref: str | None
    superseded: bool = Field(description="Whether another meme has since been scored under this `ref`.")
    score: float
    decision: Decision | None = Field(description="What stands now. None if nobody looked in time.")
    label: Label | None = Field(description="The label that stands now, with its reason.")


class Event(BaseModel):
    type: EventType
    timestamp: datetime
    data: EventData
