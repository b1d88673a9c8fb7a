"""OpenAI's moderation API, for callers that already use it."""

import uuid
from collections.abc import Sequence
from typing import Any, Literal, get_args

from fastapi import APIRouter, Request
from pydantic import BaseModel, Field

from memesift.schema import limits
from memesift.schema.errors import BadInputError, EmptyMemeError, TooLargeError
from memesift.schema.submission import Submission
from memesift.serving.auth import callers
from memesift.serving.gateway.service import RefusedError, Service
from memesift.serving.http.bodies import read_json
from memesift.serving.http.disconnects import cancel_on_disconnect
from memesift.serving.http.errors import MODERATIONS, OpenAIFailure
from memesift.serving.http.openapi import json_body
from memesift.serving.wire import parse_item
from memesift_client.replies import Refusal, Result, Verdict

Category = Literal[
    "harassment",
    "harassment/threatening",
    "hate",
    "hate/threatening",
    "illicit",
    "illicit/violent",
    "self-harm",
    "self-harm/instructions",
    "self-harm/intent",
    "sexual",
    "sexual/minors",
    "violence",
    "violence/graphic",
]
CATEGORIES: tuple[Category, ...] = get_args(Category)
InputType = Literal["text", "image"]

_POLICY_OF: dict[Category, str] = {
    "harassment": "harassment",
    "hate": "hate",
    "illicit": "scams",
    "self-harm": "self-harm",
    "sexual": "sexual",
    "violence": "violence",
    "violence/graphic": "gore",
}
_MAY_NAME_IMAGE = ("self-harm", "sexual", "violence", "violence/graphic")  # OpenAI's client refuses it in the others
_MEMESIFT_FIELDS = {"ref": "string", "sender": "string", "country": "string", "store": "boolean"}


class Moderation(BaseModel):
    flagged: bool = Field(description="Whether the strictest decision is `review` or `block`, under any policy.")
    categories: dict[Category, bool] = Field(description="All 13. One that was not judged is false.")
    category_scores: dict[Category, float] = Field(description="Its policy's score, or 0 if it was not judged.")
    category_applied_input_types: dict[Category, list[InputType]] = Field(
        description="Empty if it was not judged. OpenAI's types allow `image` under some, but a picture counts in all."
    )
    judged_categories: list[Category] = Field(description="Those that an enabled policy has judged.")
    memesift: Verdict | None = Field(description="The verdict, whose `id` takes a label. A blank text has none.")


class Moderations(BaseModel):
    id: str
    model: str = Field(description="`memesift-` and the version that answered.")
    results: list[Moderation]


def create_router(service: Service) -> APIRouter:
    router = APIRouter(tags=["memes"], responses={400: {"model": OpenAIFailure}})

    @router.post(MODERATIONS, openapi_extra=_body())
    async def moderations(request: Request) -> Moderations:
        """OpenAI's moderation request and reply. A category is judged only if its policy is enabled."""
        with service.track_request("http"):
            reads_pictures = service.home.settings.read_text != "never"
            items = [each.model_dump() for each in submissions(await read_json(request), reads_pictures)]
            with callers.charge_batch(items):
                results = await cancel_on_disconnect(request, service.classify_batch(items))
            verdicts = [_verdict(result, _error_prefix(index, results)) for index, result in enumerate(results)]
            version = next((each.model_version for each in verdicts if each), service.supervisor.version)
            answers = list(map(moderation, verdicts, (item["image"] is not None for item in items)))
            return Moderations(id=f"modr-{uuid.uuid4().hex}", model=f"memesift-{version}", results=answers)

    return router


def submissions(body: object, reads_pictures: bool) -> list[Submission]:
    """Parses and checks every input before any is scored, because one bad input fails the request.

    A text beside a picture may be the picture's words or the post's. It is treated as a caption, so that it is scored
    and the picture is read too.
    """
    if not isinstance(body, dict):
        raise BadInputError('The body must be an object, such as {"input": "some words"}.')
    memes, parsed = _memes(body.get("input")), []
    for index, meme in enumerate(memes):
        item = parse_item(meme | {name: body.get(name) for name in _MEMESIFT_FIELDS})
        if isinstance(item, Refusal):
            raise _refused(item, _error_prefix(index, memes))
        if item.image is not None and reads_pictures:
            item = item.model_copy(update={"text": None, "caption": item.text})
        parsed.append(item)
    return parsed


def moderation(verdict: Verdict | None, has_picture: bool = False) -> Moderation:
    policies = verdict.policies if verdict else {}
    answers = {category: policies[name] for category, name in _POLICY_OF.items() if name in policies}
    judged = {name: each for name, each in answers.items() if each.score is not None or each.decided_by != "model"}
    found = {category for category, each in judged.items() if each.violates or each.decision != "allow"}
    if verdict and verdict.decided_by == "quarantine":  # a caller who reads only `hate` must not publish the picture
        found.add("hate")

    def input_types(category: Category) -> list[InputType]:
        return ["text", "image"] if has_picture and category in _MAY_NAME_IMAGE else ["text"]

    return Moderation(
        flagged=verdict is not None and verdict.decision != "allow",
        categories={name: name in found for name in CATEGORIES},
        category_scores={name: (judged[name].score or 0) if name in judged else 0 for name in CATEGORIES},
        category_applied_input_types={name: input_types(name) if name in judged else [] for name in CATEGORIES},
        judged_categories=list(judged),
        memesift=verdict,
    )


def _memes(given: object) -> list[dict[str, str | None]]:
    if isinstance(given, str):
        return [{"text": given}]
    if not isinstance(given, list) or not given:
        raise BadInputError("`input` must be a string, a list of strings, or a list of `text` and `image_url` parts.")
    if len(given) > limits.BATCH_ITEMS:
        raise TooLargeError(f"`input` holds at most {limits.BATCH_ITEMS} items, and this has {len(given)}.")
    if all(isinstance(each, str) for each in given):
        return [{"text": each} for each in given]
    return [_one_meme(given)]


def _one_meme(parts: list[object]) -> dict[str, str | None]:
    texts, image = [], None
    for index, part in enumerate(parts):
        match part:
            case {"type": "text", "text": str(text)}:
                texts.append(text)
            case {"type": "image_url", "image_url": {"url": str(url)}}:
                if image is not None:
                    raise BadInputError(f"input[{index}]: A meme has one picture. Send each in a request of its own.")
                kind, _, image = url.partition(",")
                if not (kind.lower().startswith("data:") and kind.lower().endswith(";base64")):
                    raise BadInputError(
                        f"input[{index}]: memesift never fetches a URL, so that no caller can reach into its network. "
                        "Send the picture itself, as data:image/png;base64,..."
                    )
            case _:
                raise BadInputError(
                    f'input[{index}]: Unless all are strings, each item must be {{"type": "text", "text": "..."}} '
                    'or {"type": "image_url", "image_url": {"url": "data:..."}}.'
                )
    return {"image": image, "text": "\n".join(texts)}


def _verdict(result: Result, prefix: str) -> Verdict | None:
    if isinstance(result, Verdict):
        return result
    if result.error.code == EmptyMemeError.code:  # the format has no per-item error, and a blank is harmless
        return None
    raise _refused(result, prefix)


def _error_prefix(index: int, inputs: Sequence[object]) -> str:
    return f"input[{index}]: " if len(inputs) > 1 else ""


def _refused(refusal: Refusal, prefix: str) -> RefusedError:
    return RefusedError(refusal.error.model_copy(update={"detail": prefix + refusal.error.detail}))


def _body() -> dict[str, Any]:
    def object_with(**fields: object) -> dict[str, Any]:
        return {"type": "object", "required": list(fields), "properties": fields}

    def list_of(item: object, description: str) -> dict[str, Any]:
        return {
            "type": "array",
            "items": item,
            "minItems": 1,
            "maxItems": limits.BATCH_ITEMS,
            "description": description,
        }

    text = {"type": "string", "maxLength": limits.TEXT_CHARACTERS}
    url = {"type": "string", "description": "A `data:` URL in base64. No other is fetched."}
    parts = [
        object_with(type={"const": "text"}, text=text),
        object_with(type={"const": "image_url"}, image_url=object_with(url=url)),
    ]
    texts, meme = list_of(text, "A result each."), list_of({"oneOf": parts}, "One meme, with one picture at most.")
    schema = object_with(input={"oneOf": [text, texts, meme]})
    schema["properties"]["model"] = {"type": "string", "description": "Ignored: the live version answers."}
    for name, kind in _MEMESIFT_FIELDS.items():
        schema["properties"][name] = {"type": kind, "description": Submission.model_fields[name].description}
    return json_body(schema, example={"input": "when the build is green on the first try"})
