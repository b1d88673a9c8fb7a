"""A request to erase posts, and the report of what was erased and what was kept."""

from typing import Literal

from pydantic import BaseModel

KeptReason = Literal["posts", "label", "question", "imported"]


class ErasureRequest(BaseModel):
    ids: list[str] = []
    """Each is a verdict's id, or a meme's, which stands for every post of the meme and of its copies."""
    refs: list[str] = []
    senders: list[str] = []
    copies: bool = False
    """Whether every other post of the same memes is erased too, with its labels."""


class KeptMeme(BaseModel):
    """A meme of an erased post whose picture and text are kept."""

    meme: str
    reason: KeptReason
    """Other posts have the meme, its label decides them, a review task for them shows it, or it was imported."""


class ErasureResult(BaseModel):
    memes: int
    """How many memes were erased, including copies."""
    posts: int
    labels: int
    versions: list[str]
    """The model versions that were trained on the erased memes."""
    policy_examples: dict[str, int] = {}
    """How many of each policy's examples were among the erased memes."""
    picture_stays_for: list[str]
    """The ids of other memes that are kept, and have other words on the very same picture."""
    stays: list[KeptMeme]
    blocks_lifted: int
    """How many of the erased labels blocked a meme. The model decides that meme's next upload."""
    events_owed: int
    """How many of the posts were held, or have an event that is not yet delivered. The event has the post's `ref`."""
