"""The request to label a meme, and the ways in which a request names a post or a meme."""

from typing import Annotated, Literal, Self

from pydantic import AwareDatetime, Field, StrictBool, model_validator

from memesift.schema import limits
from memesift.schema.submission import Reference, RequestModel
from memesift_client.replies import HATE, Scope

ANONYMOUS = "anonymous"

Note = Annotated[str, Field(max_length=limits.NOTE_CHARACTERS)]
ResentPicture = Annotated[bytes | None, Field(description="The post's picture again, as most are not kept.")]


class PostSelector(RequestModel):
    id: Reference | None = Field(None, description="The verdict's id.")
    ref: Reference | None = Field(None, description="Or your own id for the post, which names its latest verdict.")

    @model_validator(mode="after")
    def _has_exactly_one_identifier(self) -> Self:
        names = [name for name in ("id", "ref", "review", "meme") if name in type(self).model_fields]
        if sum(getattr(self, name) is not None for name in names) != 1:
            raise ValueError(f"Give exactly one of: {', '.join(names)}.")
        return self


class MemeSelector(PostSelector):
    review: Reference | None = Field(None, description="Or the id of the question from the queue that this answers.")
    meme: Reference | None = Field(None, description="Or a meme's own id, as in an export. It names no post.")
    who: Reference = Field(ANONYMOUS, min_length=1, description="The reviewer.")


class PreviewRequest(MemeSelector):
    policy: Reference | None = None


class LabelRequest(MemeSelector):
    policy: Reference | None = Field(None, description="By default, the policy of `review`, or else `hate`.")
    violates: StrictBool | None = Field(None, description="Whether the meme breaks the policy.")
    hateful: StrictBool | None = Field(None, description="The same as `violates` with the policy `hate`.")
    reason: Note | None = None
    image: ResentPicture = None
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
    def _has_one_answer(self) -> Self:
        if self.hateful is not None:
            if self.policy not in (None, HATE):
                raise ValueError("`hateful` is about the policy `hate`. For another policy, send `violates`.")
            if self.violates not in (None, self.hateful):
                raise ValueError("`hateful` and `violates` disagree. Send one of them.")
            self.policy, self.violates = HATE, self.hateful
        if self.violates is None:
            raise ValueError("Give `violates` or `hateful`, as true or false.")
        return self

    @model_validator(mode="after")
    def _clears_only_when_allowing(self) -> Self:
        if self.clear_meme and (self.violates or self.scope == "post"):
            raise ValueError("`clear_meme` allows the whole meme, so it needs the answer false and the scope `meme`.")
        return self
