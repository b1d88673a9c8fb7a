"""What a judge says about a meme, and how it can fail to say anything."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

Purpose = Literal["raid", "report", "flagged", "lesson", "audit", "kept", "pool"]
"""Why the judge is asked about a meme: the kind of its review task, `kept` if it needs none, or `pool` in a file."""

Fault = Literal["down", "slow", "rate_limited", "nonsense"]


class Answer(BaseModel):
    """A judge's answer about one meme under one policy."""

    probability: float = Field(ge=0, le=1, description="That the meme breaks the rule. It is not calibrated.")
    reason: str = Field("", description="The judge's own words. They are erased with the picture, or by a quarantine.")
    from_logprobs: bool = Field(False, description="False if the probability is one that the model stated.")
    is_partial: bool = Field(False, description="It saw only the start of long words, or small frames or tiles.")

    @property
    def violates(self) -> bool:
        return self.probability >= 0.5


class Judgement(Answer):
    """A stored answer."""

    meme: str
    policy: str
    model: str
    purpose: Purpose
    answered_at: datetime
