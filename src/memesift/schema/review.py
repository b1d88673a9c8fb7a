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
    label: Label | None = Field(None, description="The label that has settled the report or the appeal.")


class Asker(Sent):
    who: Reference = Field(ANONYMOUS, min_length=1, description="The reviewer.")


class NextQuestion(Asker):
    language: Reference | None = Field(None, description="Only a meme in this language, such as `de`.")


class Release(Asker):
    skip: StrictBool = Field(False, description="This reviewer is not to be asked it again for twelve hours.")


class Report(BaseModel):
    """A report or an appeal that waits for an answer."""

    review: str
    kind: Literal["report", "appeal"]
    id: str = Field(description="The verdict that it is about.")
    ref: str | None
    context: str | None
    created_at: datetime


class Reports(BaseModel):
    reports: list[Report] = Field([], description="The first twenty on this post.")
    other_reports: list[Report] = Field(
        [], description="The first twenty on the meme's other posts. A label on the whole meme closes these too."
    )
    as_of: datetime = Field(description="Send it back with the label, as `seen_until`.")


class Question(Words, Reports):
    """A meme to be labelled. It carries no score, which would sway the answer."""

    review: str = Field(description="Send it back with the label.")
    kind: Kind
    id: str | None = Field(description="The verdict of the post that is being settled. A file's meme has none.")
    ref: str | None
    meme: str = Field(description="The meme's own id, as in an export.")
    language: str | None = None
    has_picture: bool
    context: list[str] = Field(description="The words of `reports`.")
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


class Waiting(BaseModel):
    """Counts questions, so the copies of a meme count once. The last five counts add up to `total`."""

    waiting: dict[Kind, Backlog]
    languages: dict[str, int] = Field({}, description="How many questions wait in each language that is known.")
    total: int = 0
    for_you: int = Field(0, description="Those that `who` can be asked in `language`, or holds now.")
    with_others: int = Field(0, description="Those that another reviewer holds now.")
    skipped: int = Field(0, description="Those that `who` has skipped.")
    for_another_moderator: int = Field(0, description="The appeals that `who` may not decide.")
    in_other_languages: int = 0


class QueueState(Waiting):
    audit: Audit
