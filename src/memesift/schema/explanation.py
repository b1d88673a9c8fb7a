"""The explanation of a meme's score."""

from pydantic import BaseModel

from memesift.schema.words import Words
from memesift_client.replies import Label


class Precedent(Words):
    meme: str
    has_picture: bool
    label: Label
    likeness: float
    """The mean cosine of the two memes' frozen features."""


class Explanation(BaseModel):
    reading: str | None
    """What was read in the picture, or None if it was not read."""
    picture_alone: float | None
    text_alone: float | None
    precedents: list[Precedent]
    """The most similar memes that people have labelled."""
    uncompared: int
    """How many labelled memes were not compared, because there was no time to compute their features."""
