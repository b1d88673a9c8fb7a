"""The requests and replies of the review queue."""

from datetime import datetime
from typing import Literal, get_args

from pydantic import BaseModel, Field, StrictBool

from memesift.schema.label import ANONYMOUS, Note, PostSelector, ResentPicture
from memesift.schema.submission import Reference, RequestModel
from memesift.schema.words import Words
from memesift_client.replies import Reports

TaskKind = Literal["appeal", "report", "flagged", "lesson", "pseudo_label", "audit", "file"]
TASK_KINDS: tuple[TaskKind, ...] = get_args(TaskKind)


class ReviewRequest(PostSelector):
    kind: Literal["report", "appeal"] = "report"
    image: ResentPicture = None
    context: Note | None = Field(None, description="Shown to the moderator, and never scored.")


class ReviewerRequest(RequestModel):
    who: Reference = Field(ANONYMOUS, min_length=1, description="The reviewer.")


class NextTaskRequest(ReviewerRequest):
    language: Reference | None = Field(None, description="Only a meme in this language, such as `de`.")


class ReleaseRequest(ReviewerRequest):
    skip: StrictBool = Field(False, description="This reviewer is not to be asked it again for twelve hours.")


class Question(Words, Reports):
    """A meme to be labelled. It has no score, because a score would bias the reviewer."""

    review: str = Field(description="Send it back with the label.")
    kind: TaskKind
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
    """The precision and recall of the model's `review` and `block` decisions, estimated from the labelled audits."""

    labels: int
    hateful: int
    precision: float | None
    recall: float | None


class QueueCounts(BaseModel):
    """Counts of waiting review tasks, in which a meme's copies count once. The last five counts add up to `total`."""

    waiting: dict[TaskKind, Backlog]
    languages: dict[str, int] = Field({}, description="How many questions wait in each language that is known.")
    total: int = 0
    for_you: int = Field(0, description="Those that `who` can be asked in `language`, or holds now.")
    with_others: int = Field(0, description="Those that another reviewer holds now.")
    skipped: int = Field(0, description="Those that `who` has skipped.")
    for_another_moderator: int = Field(0, description="The appeals that `who` may not decide.")
    in_other_languages: int = 0


class QueueState(QueueCounts):
    audit: Audit
