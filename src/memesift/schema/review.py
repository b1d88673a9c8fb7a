"""The requests and replies of the review queue."""

from datetime import datetime
from typing import Annotated, Literal, get_args

from pydantic import BaseModel, Field, StrictBool

from memesift.schema.label import ANONYMOUS, Note, PostSelector, ResentPicture
from memesift.schema.policy import Action, Priority
from memesift.schema.submission import Reference, RequestModel
from memesift.schema.words import Words
from memesift_client.replies import HATE, Reports

TaskKind = Literal["appeal", "raid", "report", "flagged", "lesson", "pseudo_label", "audit", "file"]
TASK_KINDS: tuple[TaskKind, ...] = get_args(TaskKind)
CheckingKind = Literal["tie_break", "second_opinion", "check"]
"""The kinds of task that check a label. A moderator sees each as an `audit`, and they are counted as audits."""
CHECKING_KINDS: tuple[CheckingKind, ...] = get_args(CheckingKind)


class ReviewRequest(PostSelector):
    kind: Literal["report", "appeal"] = "report"
    policy: Reference | None = Field(
        None, description="By default, a report is about `hate`, and an appeal about each policy that holds the post."
    )
    image: ResentPicture = None
    context: Note | None = Field(None, description="Shown to the moderator, and never scored.")


class ReviewerRequest(RequestModel):
    who: Reference = Field(ANONYMOUS, min_length=1, description="The reviewer.")


class NextTaskRequest(ReviewerRequest):
    language: Reference | None = Field(None, description="Only a meme in this language, such as `de`.")
    policy: Reference | Annotated[list[Reference], Field(min_length=1)] = Field(
        HATE, description="The policy to be asked about, a list of policies, or `all`."
    )

    @property
    def policies(self) -> list[str]:
        return [self.policy] if isinstance(self.policy, str) else self.policy


class ReleaseRequest(ReviewerRequest):
    skip: StrictBool = Field(False, description="This reviewer is not to be asked it again for twelve hours.")


class Question(Words, Reports):
    """A meme to be labelled. It has no score, because a score would bias the reviewer."""

    review: str = Field(description="Send it back with the label.")
    kind: TaskKind
    policy: str = Field(description="The policy that the reviewer is asked about.")
    revision: int
    rule: str
    priority: Priority
    action: Action
    id: str | None = Field(description="The verdict of the post that is being settled. A file's meme has none.")
    ref: str | None
    meme: str = Field(description="The meme's own id, as in an export.")
    language: str | None = None
    has_picture: bool
    context: list[str] = Field(description="The words of `reports`.")
    yours_until: datetime
    resembles_label: int | None = Field(None, description="The violating label on a meme of which it may be a copy.")
    hash_list: str | None = Field(None, description="The hash list that has its picture.")
    raid: int | None = Field(None, description="For the kind `raid`, the raid that this meme stands for.")
    blind: bool = Field(False, description="Its post and its labels are hidden, and `meme` is an alias.")


class Backlog(BaseModel):
    size: int = 0
    oldest_seconds: float = 0


class Audit(BaseModel):
    """The precision and recall of the model's `review` and `block` decisions, estimated from the labelled audits."""

    labels: int
    hateful: int = Field(description="How many of the labels found a violation.")
    precision: float | None
    recall: float | None


class QueueCounts(BaseModel):
    """Counts of waiting review tasks, in which a meme's copies count once for each policy.

    All but `policies` count only the policies that were asked for. The last five counts add up to `total`.
    """

    policies: dict[str, int] = Field({}, description="How many questions wait under each policy that has any.")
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
