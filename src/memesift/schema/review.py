"""The queue of what to ask people."""

from datetime import datetime
from typing import Literal, get_args

from pydantic import BaseModel, Field, StrictBool

from memesift.schema.label import ANONYMOUS, AboutAPost, Label, Note, PictureAgain
from memesift.schema.verdict import Reference, Sent
from memesift.schema.words import Words

Kind = Literal["appeal", "report", "flagged", "lesson", "pseudo_label", "audit", "file"]
KINDS: tuple[Kind, ...] = get_args(Kind)


class ReviewRequest(AboutAPost):
    kind: Literal["report", "appeal"] = "report"
    image: PictureAgain = None
    context: Note | None = Field(None, description="Shown to the moderator, and never scored.")


class ReviewReceipt(BaseModel):
    status: Literal["queued", "picture_needed", "already_labelled", "quarantined"]
    review: str | None = Field(None, description="Its id in the queue.")
    label: Label | None = Field(None, description="What a person has already said of a reported meme.")


class Asker(Sent):
    who: Reference = Field(ANONYMOUS, min_length=1, description="The reviewer.")


class NextQuestion(Asker):
    language: Reference | None = Field(None, description="Only a meme in this language, such as `de`.")


class Release(Asker):
    skip: StrictBool = Field(False, description="This reviewer is not to be asked it again for twelve hours.")


class Question(Words):
    """A meme to be labelled. It carries no score, which would sway the answer."""

    review: str = Field(description="Send it back with the label.")
    kind: Kind
    id: str | None = Field(description="A verdict on this meme. One from a file has none.")
    meme: str = Field(description="The meme's own id, as in an export.")
    language: str | None = None
    has_picture: bool
    context: list[str] = Field(description="From the first twenty reports and appeals on it.")
    yours_until: datetime


class Backlog(BaseModel):
    size: int = 0
    oldest_seconds: float = 0


class Audit(BaseModel):
    """The model's `review` and `block` decisions on all traffic, as the answered audits estimate them."""

    labels: int
    hateful: int
    precision: float | None
    recall: float | None


class QueueState(BaseModel):
    waiting: dict[Kind, Backlog]
    languages: dict[str, int] = Field({}, description="How many questions wait in each language that is known.")
    audit: Audit
