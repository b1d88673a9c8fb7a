"""A person's word on a meme, as it is sent and as it is kept."""

from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field, StrictBool, model_validator

from memesift.schema import limits
from memesift.schema.meme import TextSource
from memesift.schema.verdict import Decision, Reference, Sent

ANONYMOUS = "anonymous"

Source = Literal["moderator", "appeal", "admin", "import", "trusted"]
Scope = Literal["meme", "post"]
Note = Annotated[str, Field(max_length=limits.NOTE_CHARACTERS)]
PictureAgain = Annotated[bytes | None, Field(description="The post's picture again, as most are not kept.")]


class AboutAPost(Sent):
    id: Reference | None = Field(None, description="The verdict's id.")
    ref: Reference | None = Field(None, description="Or your own id for the post, which names its latest verdict.")

    @model_validator(mode="after")
    def _names_one(self) -> Self:
        names = [name for name in ("id", "ref", "review") if name in type(self).model_fields]
        if sum(getattr(self, name) is not None for name in names) != 1:
            raise ValueError(f"Give exactly one of: {', '.join(names)}.")
        return self


class AboutAQuestion(AboutAPost):
    review: Reference | None = Field(None, description="Or the id of the question from the queue that this answers.")
    who: Reference = Field(ANONYMOUS, min_length=1, description="The reviewer.")
    reason: Note | None = None


class LabelRequest(AboutAQuestion):
    hateful: StrictBool
    image: PictureAgain = None
    scope: Scope = Field("meme", description="`post` settles this post only: the label neither spreads nor trains.")
    source: Literal["moderator", "appeal", "admin"] = Field(
        "moderator", description="A moderator's label never outranks an appeal's or an admin's."
    )


class Label(BaseModel):
    label_id: int
    hateful: bool
    who: str
    source: Source
    scope: Scope
    reason: str | None
    id: str | None = Field(description="The verdict on which it was given. An imported label has none.")
    ref: str | None
    created_at: datetime
    undone_at: datetime | None = None
    undone_by: str | None = None


class LabelReceipt(Label):
    warnings: list[Literal["picture_needed", "outranked"]] = Field(
        description="`picture_needed`: it acts, but cannot train until the picture is sent. "
        "`outranked`: it is kept, but an appeal's or an admin's label stands."
    )


class History(BaseModel):
    """A verdict as it was given, and what people have said since."""

    id: str
    ref: str | None
    score: float
    hateful: bool
    decision: Decision
    source: Literal["model", "review"]
    model_version: str
    text_source: TextSource = "none"
    language: str | None = None
    created_at: datetime
    quarantined: bool = Field(description="Its picture is in quarantine, so it is blocked whatever its labels say.")
    in_force: Label | None = Field(description="The label that settles this post now.")
    labels: list[Label] = Field(description="Every label on this post or its meme, the oldest first, undone or not.")
