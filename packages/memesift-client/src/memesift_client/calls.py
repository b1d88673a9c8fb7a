"""One function for each method of a client. It builds the HTTP request, and says how to parse the reply."""

import base64
import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Any, Generic, Literal, TypeVar

from pydantic import BaseModel

from memesift_client.errors import BadInputError, MemesiftError
from memesift_client.items import Item, PictureSource, fields_of, picture_bytes, refusal_of
from memesift_client.replies import (
    History,
    Label,
    LabelReceipt,
    Policy,
    Preview,
    Refusal,
    ReviewReceipt,
    Scope,
    Verdict,
)

T = TypeVar("T")
M = TypeVar("M", bound=BaseModel)


@dataclass(frozen=True)
class Call(Generic[T]):
    method: str
    path: str
    parse: Callable[[Any], T]
    """Turns the reply's JSON into the method's result."""
    body: bytes | None = None
    query: Mapping[str, Any] | None = None


def classify(
    image: "PictureSource | None" = None,
    text: str | None = None,
    *,
    caption: str | None = None,
    ref: str | None = None,
    sender: str | None = None,
    country: str | None = None,
    store: bool = True,
) -> Call[Verdict]:
    """Scores one meme: a picture (a path, bytes or a PIL image), the words in it, its `caption`, or any of them.

    A picture that comes with no `text` is read by the service.
    With `store=False` the service keeps nothing of the meme, so its verdict cannot be labelled.
    """
    options = {"ref": ref, "sender": sender, "country": country, "store": None if store is True else store}
    return _post("v1/classify", Verdict, image, text=text, caption=caption, **options)


def classify_batch(items: Iterable[Item]) -> Call[list[Verdict | Refusal]]:
    """Scores up to 64 memes, in order. A bad item gets a `Refusal`, and the others are still scored."""
    encoded = [_encode_item(item) for item in items]

    def parse(reply: Any) -> list[Verdict | Refusal]:
        results = (
            _parse_reply(Refusal, each) if "error" in each else _parse_reply(Verdict, each) for each in reply["results"]
        )
        return [each if isinstance(each, Refusal) else next(results) for each in encoded]

    sent = b",".join(each for each in encoded if isinstance(each, bytes))
    return Call("POST", "v1/classify/batch", parse, b'{"items":[%s]}' % sent)


def label(
    id: str | None = None,
    *,
    policy: str | None = None,
    violates: bool | None = None,
    hateful: bool | None = None,
    ref: str | None = None,
    meme: str | None = None,
    who: str | None = None,
    reason: str | None = None,
    scope: Scope = "meme",
    clear_meme: bool = False,
    source: Literal["moderator", "appeal", "admin"] = "moderator",
    image: "PictureSource | None" = None,
    idempotency_key: str | None = None,
    seen_until: datetime | None = None,
) -> Call[LabelReceipt]:
    """Labels a verdict, named by its `id` or your `ref`, or a `meme` by its own id.

    Give `violates` with a `policy`, which is `hate` by default. `hateful` is the same as `violates` under `hate`.
    Most pictures are not kept, so send `image` again for the label to be used in training.
    A label that answers an appeal settles that post alone, unless `clear_meme` is true.
    A second call with the same `idempotency_key` returns the first label, and stores nothing.
    Reports and appeals that came after `seen_until` stay open.
    """
    answer = {"policy": policy, "violates": violates, "hateful": hateful}
    fields = {"who": who, "reason": reason, "scope": scope, "source": source}
    options = {
        "clear_meme": clear_meme or None,
        "idempotency_key": idempotency_key,
        "seen_until": seen_until.isoformat() if isinstance(seen_until, datetime) else seen_until,
    }
    return _post("v1/labels", LabelReceipt, image, id=id, ref=ref, meme=meme, **answer, **fields, **options)


def preview(
    id: str | None = None,
    *,
    ref: str | None = None,
    meme: str | None = None,
    policy: str | None = None,
    who: str | None = None,
) -> Call[Preview]:
    """Returns the decision on a post or a `meme`, and how many posts each label under `policy` would change."""
    query = _without_none({"id": id, "ref": ref, "meme": meme, "policy": policy, "who": who})
    return Call("GET", "v1/labels/preview", partial(_parse_reply, Preview), query=query)


def undo(label_id: int, *, who: str | None = None) -> Call[Label]:
    """Undoes a label. The label that it replaced is in force again."""
    if not str(label_id).isdecimal():  # it becomes part of the path
        raise BadInputError(f"A `label_id` is a whole number, not {label_id!r}.")
    return Call("DELETE", f"v1/labels/{label_id}", partial(_parse_reply, Label), query=_without_none({"who": who}))


def report(
    id: str | None = None,
    *,
    ref: str | None = None,
    policy: str | None = None,
    context: str | None = None,
    image: "PictureSource | None" = None,
) -> Call[ReviewReceipt]:
    """Queues a user's report of a post, named by its verdict's `id` or your `ref`. The default `policy` is `hate`."""
    return _post("v1/reviews", ReviewReceipt, image, id=id, ref=ref, kind="report", policy=policy, context=context)


def appeal(
    id: str | None = None,
    *,
    ref: str | None = None,
    policy: str | None = None,
    context: str | None = None,
    image: "PictureSource | None" = None,
) -> Call[ReviewReceipt]:
    """Queues an appeal against a verdict or a label, for another moderator to decide.

    With no `policy`, it is heard under each policy that holds or has removed the post.
    """
    return _post("v1/reviews", ReviewReceipt, image, id=id, ref=ref, kind="appeal", policy=policy, context=context)


def history(id: str | None = None, *, ref: str | None = None) -> Call[History]:
    """Returns a verdict, named by its `id` or your `ref`, with the labels that were given since."""
    return Call("GET", "v1/verdicts", partial(_parse_reply, History), query=_without_none({"id": id, "ref": ref}))


def policies() -> Call[list[Policy]]:
    """Returns every policy, enabled or not, with its rule and the statement to show to a poster."""
    return Call("GET", "v1/policies", lambda reply: [_parse_reply(Policy, each) for each in reply["policies"]])


def _post(path: str, reply: type[M], image: "PictureSource | None", **fields: object) -> Call[M]:
    return Call("POST", path, partial(_parse_reply, reply), _as_json(fields | {"image": picture_bytes(image)}))


def _encode_item(item: Item) -> bytes | Refusal:
    try:
        return _as_json(fields_of(item))
    except MemesiftError as error:
        return refusal_of(item, error)


def _without_none(fields: Mapping[str, object]) -> dict[str, object]:
    return {name: value for name, value in fields.items() if value is not None}


def _as_json(fields: Mapping[str, object]) -> bytes:
    given = _without_none(fields)
    if isinstance(image := given.get("image"), bytes):
        given["image"] = base64.b64encode(image).decode()
    for name, value in given.items():
        if not isinstance(value, str | int | float):
            kind = f"{type(value).__module__}.{type(value).__name__}".removeprefix("builtins.")
            raise BadInputError(f"`{name}` cannot be sent as {kind}. Give a plain str, int or bool.")
    return json.dumps(given).encode()


def _parse_reply(model: type[M], fields: Any) -> M:
    """Validates every field but `warnings`, to which a newer service may add values that this client does not know."""
    if "warnings" not in model.model_fields:
        return model.model_validate(fields)
    return model.model_validate(fields | {"warnings": []}).model_copy(update={"warnings": fields["warnings"]})
