"""The requests and replies of the console's routes. They are not part of the public API."""

from datetime import datetime
from typing import Annotated

from pydantic import AwareDatetime, BaseModel, Field

from memesift.schema import limits
from memesift.schema.explanation import Precedent
from memesift.schema.key import Role
from memesift.schema.submission import RequestModel
from memesift.schema.words import Words
from memesift_client.replies import Decision, Label, Verdict

MemeKey = Annotated[str, Field(pattern="^[0-9a-f]{64}$")]


class ConsoleUser(BaseModel):
    """The console's user. While no API key exists, the user has no name and has the role `admin`."""

    name: str | None = None
    role: Role = "admin"
    csrf_token: str | None = None


class SearchRequest(RequestModel):
    words: str = Field("", max_length=limits.REF_CHARACTERS)
    """A verdict's id, a `ref`, or words of the text, the caption or what was read."""
    sender: str | None = Field(None, max_length=limits.REF_CHARACTERS)
    like: str | None = Field(None, max_length=limits.REF_CHARACTERS)
    """The id of a stored meme. Only the posts of its picture and of its altered copies are found."""
    decision: Decision | None = None
    since: AwareDatetime | None = None
    until: AwareDatetime | None = None
    before: AwareDatetime | None = None
    """The time of the previous page's last post."""
    past_named: bool = False
    """Whether the earlier pages have shown all the posts whose id or `ref` is `words`, which come first."""


class PictureSearchRequest(SearchRequest):
    image: bytes
    """Only the posts of this picture and of its altered copies are found. It is not stored."""


class DatedVerdict(BaseModel):
    verdict: Verdict
    created_at: datetime


class CurrentDecision(BaseModel):
    decision: Decision
    decided_by: str


class SearchHit(Words):
    verdict: Verdict | None
    """None for a meme that was labelled from a data file and never posted."""
    now: CurrentDecision | None
    """What stands now for the post, which may differ from its verdict."""
    sender: str | None
    created_at: datetime
    meme: str
    has_picture: bool
    is_whole: bool
    labels: list[Label]
    """The label in force under each policy that has one."""


class SearchResults(BaseModel):
    hits: list[SearchHit]
    quarantined: int
    """How many further matches on this page are hidden because they are in quarantine."""
    in_spot_checks: int
    """How many more are hidden because the caller has been given their meme as a blind task."""
    more: SearchRequest | None
    """The search that gives the next page."""


class MemeHistory(BaseModel):
    """The verdicts on a meme and its copies, the newest first."""

    scores: list[DatedVerdict]


class ShownMemes(RequestModel):
    """The memes whose pictures a page is showing."""

    memes: list[MemeKey] = Field(max_length=10_000)


class UploadedPicture(RequestModel):
    image: bytes


class ExplanationReply(BaseModel):
    """The explanation of a meme's score. Until a moderator has labelled the meme, it has only the precedents."""

    policy: str
    """The policy that the precedents and the two partial scores are about."""
    verdict: Verdict | None = None
    reading: str | None = None
    picture_alone: float | None = None
    text_alone: float | None = None
    precedents: list[Precedent]
    uncompared: int
