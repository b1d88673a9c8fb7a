"""A person's word on a meme, as it is sent and as it is kept."""

from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import AwareDatetime, BaseModel, Field, StrictBool, model_validator

from memesift.schema import limits
from memesift.schema.meme import TextSource
from memesift.schema.verdict import Decision, Reference, Sent

ANONYMOUS = "anonymous"

Source = Literal["moderator", "appeal", "admin", "import", "trusted"]
Scope = Literal["meme", "post"]
LabelStatus = Literal["stands", "outranked", "replaced", "undone"]
Note = Annotated[str, Field(max_length=limits.NOTE_CHARACTERS)]
PictureAgain = Annotated[bytes | None, Field(description="The post's picture again, as most are not kept.")]


class AboutAPost(Sent):
    id: Reference | None = Field(None, description="The verdict's id.")
    ref: Reference | None = Field(None, description="Or your own id for the post, which names its latest verdict.")

    @model_validator(mode="after")
    def _names_one(self) -> Self:
        names = [name for name in ("id", "ref", "review", "meme") if name in type(self).model_fields]
        if sum(getattr(self, name) is not None for name in names) != 1:
            raise ValueError(f"Give exactly one of: {', '.join(names)}.")
        return self


class AboutAMeme(AboutAPost):
    review: Reference | None = Field(None, description="Or the id of the question from the queue that this answers.")
    meme: Reference | None = Field(None, description="Or a meme's own id, as in an export. It names no post.")
    who: Reference = Field(ANONYMOUS, min_length=1, description="The reviewer.")


class LabelRequest(AboutAMeme):
    hateful: StrictBool
    reason: Note | None = None
    image: PictureAgain = None
    scope: Scope = Field(
        "meme",
        description="`post` settles this post only: the label neither spreads nor trains. "
        "A label that answers an appeal always has that scope, unless it has `clear_meme`.",
    )
    clear_meme: StrictBool = Field(
        False, description="With an answer to an appeal, also allows the meme's other posts and its new uploads."
    )
    source: Literal["moderator", "appeal", "admin"] = Field(
        "moderator", description="A moderator's label never outranks an appeal's or an admin's."
    )
    idempotency_key: Reference | None = Field(
        None, min_length=1, description="A retry with the same key gets the first label again, and stores nothing."
    )
    seen_until: AwareDatetime | None = Field(
        None,
        description="The `as_of` of the question or preview that the reviewer saw. Later reports and appeals stay "
        "open. By default it is when `review` was last handed out, or else now.",
    )

    @model_validator(mode="after")
    def _clears_only_when_not_hateful(self) -> Self:
        if self.clear_meme and (self.hateful or self.scope == "post"):
            raise ValueError("`clear_meme` allows the whole meme, so it needs `hateful: false` and the scope `meme`.")
        return self


class Label(BaseModel):
    label_id: int
    hateful: bool
    who: str
    source: Source
    scope: Scope
    reason: str | None
    id: str | None = Field(description="The verdict on which it was given. None if it was given on a meme.")
    ref: str | None
    created_at: datetime
    undone_at: datetime | None = None
    undone_by: str | None = None


class LabelReceipt(Label):
    warnings: list[Literal["picture_needed", "outranked", "unseen_reports"]] = Field(
        description="`picture_needed`: it acts, but cannot train until the picture is sent. "
        "`outranked`: it is kept, but another label stands over it. "
        "`unseen_reports`: a report or an appeal came after `seen_until`, and still waits."
    )
    posts_freed: int | None = Field(None, description="With `clear_meme`, how many posts have become allowed.")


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
