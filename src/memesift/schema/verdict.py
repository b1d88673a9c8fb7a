"""What a caller sends and gets back."""

import base64
import binascii
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_serializer, field_validator, model_validator

from memesift.schema import limits
from memesift.schema.errors import BadInputError, Problem, TooLargeError, explain
from memesift.schema.meme import TextSource

Decision = Literal["allow", "review", "block"]
VerdictWarning = Literal[
    "no_text", "not_stored", "cut_off", "labels_unavailable", "quarantined", "unsupported_language", "unreadable_text"
]
Reference = Annotated[str, Field(max_length=limits.REF_CHARACTERS)]


class Sent(BaseModel):
    """What comes from outside."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    @classmethod
    def parse(cls, fields: object) -> Self:
        """Validates outside data, and holds it to the limits."""
        if not isinstance(fields, dict):
            raise BadInputError(f"It must be an object, with fields among: {', '.join(cls.model_fields)}.")
        try:
            sent = cls.model_validate(fields)
        except ValidationError as error:
            raise BadInputError(explain(error)) from None
        if len(getattr(sent, "image", None) or b"") > limits.PICTURE_BYTES:
            raise TooLargeError(f"The picture is larger than {limits.PICTURE_BYTES // limits.MEGABYTE} MB.")
        for name in ("text", "caption"):
            if len(getattr(sent, name, None) or "") > limits.TEXT_CHARACTERS:
                raise TooLargeError(f"The {name} is longer than {limits.TEXT_CHARACTERS:,} characters.")
        return sent

    @field_validator("*", mode="before")
    @classmethod
    def _storable(cls, value: Any) -> Any:
        return storable(value) if isinstance(value, str) else value

    @field_validator("image", mode="before", check_fields=False)
    @classmethod
    def _from_base64(cls, value: Any) -> Any:
        if not isinstance(value, str):
            return value
        scheme = value.lstrip()[:8].lower()
        if scheme.startswith(("http://", "https://")):
            raise ValueError("memesift never fetches a URL; send the picture itself")
        digits = "".join((value.partition(",")[2] if scheme.startswith("data:") else value).split()).rstrip("=")
        try:
            return base64.b64decode(digits + "=" * (-len(digits) % 4), altchars="-_", validate=True)
        except (binascii.Error, ValueError):
            raise ValueError("not valid base64") from None


class Submission(Sent):
    """A meme as it is sent. It needs at least one of a picture, a text and a caption."""

    image: bytes | None = Field(None, description="The picture file: in JSON, as base64 or a `data:` URL.")
    text: str | None = Field(None, description="The words in the picture. Without them, the picture is read.")
    caption: str | None = Field(None, description="The post's own words, outside the picture.")
    ref: Reference | None = Field(None, description="Your own id for this post.")
    sender: Reference | None = Field(None, description="An opaque id of who posted it.")
    store: bool | None = Field(None, description="With false, nothing of the meme or its verdict is kept.")

    @field_serializer("image", when_used="json-unless-none")
    def _to_base64(self, image: bytes) -> str:
        return base64.b64encode(image).decode()


def storable(text: str) -> str:
    """Replaces NUL and lone surrogates, which UTF-8 or a database would refuse."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace").replace("\0", "\ufffd")


class Verdict(BaseModel):
    id: str
    ref: str | None = None
    score: float = Field(ge=0, le=1, description="The calibrated probability that the meme is hateful.")
    hateful: bool = Field(description="A person's label, or else whether `score` is 0.5 or more and not allowed.")
    decision: Decision
    source: Literal["model", "review"] = "model"
    model_version: str
    text_source: TextSource = Field("none", description="Where the words in the picture came from.")
    language: str | None = Field(None, description="The language of its words as an ISO 639 code, if that is known.")
    warnings: list[VerdictWarning] = []
    label_id: int | None = Field(
        None, exclude_if=lambda label_id: label_id is None, description="The label that decided, if a person's did."
    )

    @model_validator(mode="after")
    def _allowed_is_not_hateful(self) -> Self:
        """Corrects verdicts that were stored as both, under a review threshold above 0.5."""
        self.hateful = self.hateful and self.decision != "allow"
        return self

    @property
    def is_unjudged(self) -> bool:
        """Whether the meme has words that the model cannot judge, so that a low score does not clear it."""
        return "unsupported_language" in self.warnings or "unreadable_text" in self.warnings


class Refusal(BaseModel):
    """Stands in a batch's results for an item that could not be scored."""

    ref: str | None = None
    error: Problem


Result = Verdict | Refusal
