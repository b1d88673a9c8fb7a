"""What stands for a post or a meme, and what each possible label would change."""

from pydantic import BaseModel, Field

from memesift.schema.label import AboutAMeme, Label, LabelStatus, Scope
from memesift.schema.review import Report, Reports
from memesift.schema.verdict import Decision


class PreviewRequest(AboutAMeme):
    pass


class LabelOption(BaseModel):
    """A label that can be given. Send its first three fields as they are."""

    hateful: bool
    scope: Scope
    clear_meme: bool
    answers_appeal: bool
    outranked: bool = Field(description="It would be stored, but another label would stand over it.")
    blocks: int = Field(description="How many posts would become blocked.")
    frees: int = Field(description="How many blocked or held posts would become allowed.")


class LabelEntry(Label):
    meme: str = Field(description="The id of the meme or the copy on which it was given.")
    has_picture: bool
    status: LabelStatus = Field(description="An earlier label stands over one that is `outranked`.")


class Preview(Reports):
    id: str | None
    ref: str | None
    meme: str
    has_picture: bool
    decision: Decision | None = Field(description="What stands now. A meme with no post and no label has none.")
    quarantined: bool
    in_force: Label | None = Field(description="The label that settles this post now.")
    meme_label: Label | None = Field(description="The label that settles the meme's other posts.")
    appeal: Report | None = Field(description="The appeal that waits on this post.")
    same_moderator: bool = Field(description="Whether `who` is barred from deciding that appeal.")
    posts: int = Field(description="How many posts the meme and its copies have.")
    options: list[LabelOption]
    labels: list[LabelEntry] = Field(description="The newest first.")
