"""A trial of a rule on recent posts, for the console's Policies page. It is not part of the public API."""

from pydantic import BaseModel, Field

from memesift.schema import limits
from memesift.schema.policy import Rule
from memesift.schema.submission import Reference, RequestModel


class RulePreviewRequest(RequestModel):
    rule: Rule
    examples: dict[Reference, bool] = Field({}, max_length=limits.POLICY_EXAMPLES)
    """Whether each marked meme violates the rule, by the meme's key."""


class PreviewedPost(BaseModel):
    meme: str
    score: float
    flagged: bool


class RulePreview(BaseModel):
    posts: list[PreviewedPost]
    """The memes with the highest scores, the highest first."""
    scored: int
    flagged: int
    """How many of those that were scored would go to review, before any review budget."""
    unscored: int
    """How many memes there was no time to compute features for. The next preview continues with them."""
