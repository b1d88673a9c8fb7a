"""How well the judge agrees with people, and which reviews it may settle."""

from pydantic import BaseModel

from memesift.schema.quality import Share


class AnswerRecord(BaseModel):
    """How one of the judge's two answers, "violates" or "allowed", compares with people's labels."""

    agreement: Share
    """Of the memes on which it gave this answer, those on which a person gave it too."""
    overreach: Share
    """Of the memes on which a person gave the opposite answer, those on which it gave this one."""
    is_earned: bool
    """Whether the intervals of both figures are good enough for it to begin settling reviews with this answer."""
    is_kept: bool
    """Whether the figures are good enough for it to go on."""
