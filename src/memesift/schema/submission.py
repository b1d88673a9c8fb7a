"""A meme as a caller sends it, and the validation that every request shares."""

import base64
import binascii
from contextlib import suppress
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError, field_serializer, field_validator

from memesift.schema import limits
from memesift.schema.country import Country
from memesift.schema.errors import BadInputError, TooLargeError, explain

Reference = Annotated[str, Field(max_length=limits.REF_CHARACTERS)]

_PLAIN_BASE64 = TypeAdapter(bytes, config=ConfigDict(val_json_bytes="base64"))


class RequestModel(BaseModel):
    """The base of every request. It refuses unknown fields."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    @classmethod
    def parse(cls, fields: object) -> Self:
        """Validates a request's fields. Raises `BadInputError`, or `TooLargeError` if one is over its limit."""
        if not isinstance(fields, dict):
            raise BadInputError(f"It must be an object, with fields among: {', '.join(cls.model_fields)}.")
        try:
            request = cls.model_validate(fields)
        except ValidationError as error:
            raise BadInputError(explain(error)) from None
        if len(getattr(request, "image", None) or b"") > limits.PICTURE_BYTES:
            raise TooLargeError(f"The picture is larger than {limits.PICTURE_BYTES // limits.MEGABYTE} MB.")
        for name in ("text", "caption"):
            if len(getattr(request, name, None) or "") > limits.TEXT_CHARACTERS:
                raise TooLargeError(f"The {name} is longer than {limits.TEXT_CHARACTERS:,} characters.")
        return request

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
        digits = value.partition(",")[2] if scheme.startswith("data:") else value
        with suppress(ValidationError):  # Pydantic's decoder is several times as fast, but refuses line breaks
            return _PLAIN_BASE64.validate_python(digits)
        digits = "".join(digits.split()).rstrip("=")
        try:
            return base64.b64decode(digits + "=" * (-len(digits) % 4), altchars="-_", validate=True)
        except (binascii.Error, ValueError):
            raise ValueError("not valid base64") from None


class Submission(RequestModel):
    """A meme as it is sent. It needs at least one of a picture, a text and a caption."""

    image: bytes | None = Field(None, description="A picture or a short video: in JSON, as base64 or a `data:` URL.")
    text: str | None = Field(None, description="The words in the picture. Without them, the picture is read.")
    caption: str | None = Field(None, description="The post's own words, outside the picture.")
    ref: Reference | None = Field(None, description="Your own id for this post.")
    sender: Reference | None = Field(None, description="An opaque id of who posted it.")
    country: Country = Field(None, description="Where the post is from, as two letters of ISO 3166. It is not scored.")
    store: bool | None = Field(None, description="With false, nothing of the meme or its verdict is kept.")

    @field_serializer("image", when_used="json-unless-none")
    def _to_base64(self, image: bytes) -> str:
        return base64.b64encode(image).decode()


def storable(text: str) -> str:
    """Replaces NUL and lone surrogates, which UTF-8 or a database would refuse."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace").replace("\0", "\ufffd")
