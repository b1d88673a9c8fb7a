"""A request to erase posts, and the account of what went and what stays."""

from typing import Literal

from pydantic import BaseModel

StayReason = Literal["posts", "label", "question", "imported"]


class ErasureRequest(BaseModel):
    ids: list[str] = []
    """Each is a verdict's id, or a meme's, which stands for every post of the meme and of its copies."""
    refs: list[str] = []
    senders: list[str] = []
    copies: bool = False
    """Whether every post of the same memes goes too, with their labels."""


class Stay(BaseModel):
    """A meme of an erased post whose picture and text stay."""

    meme: str
    reason: StayReason
    """Other posts have it, or its label settles them, or a question about them shows it, or it came from a file."""


class Forgotten(BaseModel):
    memes: int
    """With their copies."""
    posts: int
    labels: int
    versions: list[str]
    """Those that trained on them."""
    picture_stays_for: list[str]
    """The ids of other memes that are kept, and have other words on the very same picture."""
    stays: list[Stay]
    blocks_lifted: int
    """How many of the labels blocked a meme. Its next upload is left to the model."""
    events_owed: int
    """How many of the posts were held, or have an event that is not yet delivered. The event has the post's `ref`."""
