"""How well the judge agrees with people, and which reviews it may settle."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from memesift.schema.quality import Share
from memesift.schema.submission import Reference, RequestModel
from memesift_client.replies import HATE

AnswerName = Literal["violates", "allowed"]
ANSWERS: dict[AnswerName, bool] = {"violates": True, "allowed": False}

QueueGroup = Literal["violates", "allowed", "sampled"]
"""Where the judge has put a review task: with its answer, or in the random sample by which people check it."""


class AnswerRecord(BaseModel):
    """How one of the judge's two answers, "violates" or "allowed", compares with people's labels."""

    agreement: Share = Field(description="Of the memes on which it gave this answer, those on which a person did too.")
    overreach: Share = Field(
        description="Of the memes on which a person gave the opposite answer, those on which it gave this one."
    )
    is_earned: bool = Field(description="Whether both intervals are good enough for it to begin settling reviews.")
    is_kept: bool = Field(description="Whether the figures are good enough for it to go on.")


class AnswerTrust(AnswerRecord):
    answer: AnswerName
    obstacle: str | None = Field(description="Why an admin cannot let it begin settling reviews with this answer.")
    settles: bool = Field(description="Whether it settles reviews with this answer now.")
    settled: int = Field(description="How many reviews it has settled since an admin last let it.")
    stepped_back: str | None = Field(description="Why it has stopped by itself, if it has.")


class JudgeTrust(BaseModel):
    policy: str
    model: str | None = Field(description="The setting `judge_model`.")
    since: datetime = Field(description="Earlier labels do not count.")
    compared: int = Field(description="The held memes that both a person and this judge have answered.")
    unsure: int = Field(description="Those of them on which it gave no confident answer.")
    answers: list[AnswerTrust]


class SettlingRequest(RequestModel):
    policy: Reference = HATE
    answer: AnswerName | None = Field(None, description="Only this answer. By default, it is each one that can be.")


class JudgeOpinion(BaseModel):
    """What a moderator is shown once they have answered."""

    model: str
    probability: float
    reason: str
