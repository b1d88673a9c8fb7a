"""The figures and lists of the Quality page and of `memesift quality`."""

from datetime import datetime

from pydantic import BaseModel

from memesift.schema.words import Words
from memesift_client.replies import Label


class Estimate(BaseModel):
    """A figure and its 95% interval, which are both None while `count` is too small."""

    value: float | None = None
    interval: tuple[float, float] | None = None
    count: int
    """How many answers, pairs of answers or appeals it is based on."""


class Share(Estimate):
    some: int
    """`value` is `some` divided by `count`, unless those that were sampled count for more."""


class Moderator(BaseModel):
    who: str
    answers: int
    agreement: Share
    """Of the memes that they and a colleague both answered, those on which the two agreed."""
    checks: Share
    """Of the trusted memes that they were asked about, those that they answered as the trusted label does."""
    overturned: Share
    """Of the decided appeals against their labels, those that reversed the label."""


class ListedLabel(Words):
    meme: str
    has_picture: bool
    label: Label


class Disagreement(ListedLabel):
    """`label` is the first answer, and `second` is the answer that contradicts it."""

    second: Label


class DoubtedLabel(ListedLabel):
    doubt: float
    """The probability that a model which had not trained on the meme gives to the opposite answer."""


class Quality(BaseModel):
    policy: str
    since: datetime
    """The start of the period of `alpha` and `moderators`. The lists are as they stand now."""
    second_opinion_share: float
    trusted_labels: int
    alpha: Estimate
    """Krippendorff's alpha of the first and second answers."""
    moderators: list[Moderator]
    open_disagreements: int
    disagreements: list[Disagreement]
    """The oldest fifty that are open."""
    doubted: list[DoubtedLabel]
    """Up to fifty labels that are still in force, the most doubted first."""
