"""The replies of the HTTP API. The service builds them, and the client parses them.

Released clients must be able to parse every later reply. So a reply may gain a field or a warning, but it may not lose
a field, and no other `Literal` here may gain a value.
"""

from datetime import datetime
from typing import Literal, Self

from pydantic import AliasChoices, BaseModel, Field, computed_field, model_validator

from memesift_client.errors import Problem

HATE = "hate"
"""The policy that `score` and `hateful` are about, and that a request means if it names none."""

Decision = Literal["allow", "review", "block"]
VerdictWarning = Literal[
    "no_text",
    "not_stored",
    "cut_off",
    "labels_unavailable",
    "quarantined",
    "unsupported_language",
    "unreadable_text",
    "missing_input",
    "frames_skipped",
    "policy_unavailable",
]
TextSource = Literal["caller", "read", "none"]
Source = Literal["moderator", "appeal", "admin", "import", "trusted"]
Scope = Literal["meme", "post"]
LabelStatus = Literal["stands", "outranked", "replaced", "undone"]


_DECIDED_BY = (
    "`model`, `label` (a person's, on this meme), `match` (one on a meme of which it is an altered copy), "
    "`list` (a hash list), `quarantine` or `judge` (a second model, after the reply). A later release may add values."
)


class Policy(BaseModel):
    """The latest revision of one rule that the platform enforces."""

    name: str
    revision: int
    rule: str
    statement: str | None = Field(description="What to tell the poster when a violation is confirmed.")
    priority: str = Field(description="`normal` or `urgent`.")
    action: str = Field(description="What a confirmed violation means: `remove` or `escalate`.")
    enabled: bool


class PolicyVerdict(BaseModel):
    """What one policy says of a post."""

    score: float | None = Field(ge=0, le=1, description="How likely a violation is. Null if its model could not run.")
    violates: bool = Field(description="A person's label, or else whether `score` is 0.5 or more and not allowed.")
    decision: Decision
    decided_by: str = Field("model", description=_DECIDED_BY)
    model_version: str
    label_id: int | None = Field(
        None, exclude_if=lambda label_id: label_id is None, description="The label that decided, if a person's did."
    )


class Statement(BaseModel):
    """The statement of reasons for a post's removal. All of it may be shown to the poster."""

    policy: str | None = Field(description="The policy that the post breaks. A quarantine names none.")
    revision: int | None = Field(description="The revision of that policy that was applied.")
    text: str = Field(description="The words for the poster.")
    automated_detection: bool = Field(description="Whether a model, a hash list or the search for copies found it.")
    automated_decision: bool = Field(description="Whether it was removed though no person had judged this very meme.")
    can_appeal: bool = Field(description="False once its appeal has been decided, and for a picture in quarantine.")
    appeal: str = Field(description="The words that tell the poster how to appeal, or that they cannot.")


class Verdict(BaseModel):
    id: str
    ref: str | None = None
    score: float = Field(ge=0, le=1, description="The calibrated probability that the meme is hateful.")
    hateful: bool = Field(description="A person's label, or else whether `score` is 0.5 or more and not allowed.")
    decision: Decision = Field(description="The strictest of the policies' decisions.")
    source: Literal["model", "review"] = "model"
    decided_by: str = Field("model", description=_DECIDED_BY)
    model_version: str
    text_source: TextSource = Field("none", description="Where the words in the picture came from.")
    language: str | None = Field(None, description="The language of its words as an ISO 639 code, if that is known.")
    warnings: list[VerdictWarning] = []
    label_id: int | None = Field(
        None, exclude_if=lambda label_id: label_id is None, description="The label that decided, if a person's did."
    )
    policies: dict[str, PolicyVerdict] = Field({}, description="The verdict of each enabled policy, by its name.")
    statement: Statement | None = Field(
        None, exclude_if=lambda statement: statement is None, description="With `block`, why the post is removed."
    )

    @model_validator(mode="after")
    def _allowed_is_not_hateful(self) -> Self:
        """Corrects verdicts that were stored as both hateful and allowed, under a review threshold above 0.5."""
        self.hateful = self.hateful and self.decision != "allow"
        return self

    @property
    def is_unjudged(self) -> bool:
        """Whether the meme has words or frames that the model did not judge, so that a low score does not clear it."""
        causes = {"unsupported_language", "unreadable_text", "missing_input", "frames_skipped"}
        return not causes.isdisjoint(self.warnings)


class Refusal(BaseModel):
    """The entry in a batch's results for an item that could not be scored."""

    ref: str | None = None
    error: Problem


Result = Verdict | Refusal


class Label(BaseModel):
    label_id: int
    policy: str = HATE
    revision: int = Field(1, description="The policy's revision when the label was given.")
    violates: bool = Field(validation_alias=AliasChoices("violates", "hateful"))  # a stored event may have only that
    action: str = Field("remove", description="What a violation meant under that revision: `remove` or `escalate`.")
    who: str
    source: Source
    scope: Scope
    reason: str | None
    id: str | None = Field(description="The verdict on which it was given. None if it was given on a meme.")
    ref: str | None
    created_at: datetime
    undone_at: datetime | None = None
    undone_by: str | None = None

    @computed_field(description="Whether it says that the post violates `hate`.")  # type: ignore[prop-decorator]
    @property
    def hateful(self) -> bool:
        return self.violates and self.policy == HATE

    @property
    def removes(self) -> bool:
        return self.violates and self.action == "remove"


class LabelReceipt(Label):
    warnings: list[Literal["picture_needed", "outranked", "unseen_reports"]] = Field(
        description="`picture_needed`: it acts, but cannot train until the picture is sent. "
        "`outranked`: it is kept, but another label stands over it. "
        "`unseen_reports`: a report or an appeal came after `seen_until`, and still waits."
    )
    posts_freed: int | None = Field(None, description="With `clear_meme`, how many posts have become allowed.")


class History(BaseModel):
    """A verdict as it was given, with the labels that were given since."""

    id: str
    ref: str | None
    score: float
    hateful: bool
    decision: Decision
    source: Literal["model", "review"]
    decided_by: str = "model"
    policies: dict[str, PolicyVerdict] = {}
    model_version: str
    text_source: TextSource = "none"
    language: str | None = None
    country: str | None = None
    created_at: datetime
    quarantined: bool = Field(description="Its picture is in quarantine or held for an admin, whatever its labels say.")
    in_force: Label | None = Field(description="The label that gives this post its decision now, if one does.")
    decisions: dict[str, Decision] = Field({}, description="Each policy's decision now.")
    now_decided_by: str = Field("model", description="What gives this post its decision now, as in `decided_by`.")
    match: Label | None = Field(None, description="If a match does, the label on the meme that this post resembles.")
    hash_list: str | None = Field(None, description="If a hash list does, its name.")
    statement: Statement | None = Field(None, description="If the post stands removed now, why.")
    labels: list[Label] = Field(description="Every label on this post or its meme, the oldest first, undone or not.")


class ReviewReceipt(BaseModel):
    status: Literal["queued", "picture_needed", "already_labelled", "quarantined"]
    review: str | None = Field(None, description="Its id in the queue.")
    label: Label | None = Field(None, description="The label that has settled the report or the appeal.")


class Report(BaseModel):
    """A report or an appeal that waits for an answer."""

    review: str
    kind: Literal["report", "appeal"]
    policy: str = HATE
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


class LabelOption(BaseModel):
    """A label that can be given. Send its `policy`, `violates`, `scope` and `clear_meme` as they are."""

    policy: str = HATE
    violates: bool
    hateful: bool = Field(description="Whether it says that the post violates `hate`.")
    scope: Scope
    clear_meme: bool
    answers_appeal: bool
    outranked: bool = Field(description="It would be stored, but another label would stand over it.")
    blocks: int = Field(description="How many posts would become blocked.")
    frees: int = Field(description="How many blocked or held posts would become allowed.")
    holds: int = Field(0, description="How many posts would be held for review, as likely copies.")
    reverses: Label | None = Field(None, description="Someone else's label that it would replace with the opposite.")


class LabelEntry(Label):
    meme: str = Field(description="The id of the meme or the copy on which it was given.")
    has_picture: bool
    status: LabelStatus = Field(description="An earlier label stands over one that is `outranked`.")


class Preview(Reports):
    """The current decision for a post or a meme, and what each possible label would change."""

    id: str | None
    ref: str | None
    meme: str
    has_picture: bool
    policy: str = Field(HATE, description="The policy of `in_force`, `meme_label`, `appeal` and `options`.")
    decision: Decision | None = Field(description="What stands now. A meme with no post and no label has none.")
    decisions: dict[str, Decision] = Field({}, description="Each policy's decision now.")
    quarantined: bool
    decided_by: str = Field("model", description="What gives the decision under `policy`, as in a verdict.")
    match: Label | None = Field(None, description="If a match does, the label on the meme that this one resembles.")
    hash_list: str | None = Field(None, description="If a hash list does, its name.")
    in_force: Label | None = Field(description="The label that settles this post now.")
    meme_label: Label | None = Field(description="The label that settles the meme's other posts.")
    appeal: Report | None = Field(description="The appeal that waits on this post.")
    same_moderator: bool = Field(description="Whether `who` is barred from deciding that appeal.")
    posts: int = Field(description="How many posts the meme and its copies have.")
    options: list[LabelOption]
    labels: list[LabelEntry] = Field(description="Those of every policy, the newest first.")
