"""What each of a client's methods sends, and how it reads the reply. Both clients are made of these."""

import base64
import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Any, Generic, Literal, TypeVar

from pydantic import BaseModel

from memesift.client.items import Item, PictureSource, fields_of, picture_file, refusal_of
from memesift.schema.errors import BadInputError, MemesiftError
from memesift.schema.label import History, Label, LabelReceipt, Scope
from memesift.schema.preview import Preview
from memesift.schema.review import ReviewReceipt
from memesift.schema.verdict import Refusal, Verdict

T = TypeVar("T")
M = TypeVar("M", bound=BaseModel)


@dataclass(frozen=True)
class Call(Generic[T]):
    method: str
    path: str
    read: Callable[[Any], T]
    """Takes the reply's JSON."""
    body: bytes | None = None
    query: Mapping[str, Any] | None = None


def classify(
    image: "PictureSource | None" = None,
    text: str | None = None,
    *,
    caption: str | None = None,
    ref: str | None = None,
    sender: str | None = None,
    store: bool = True,
) -> Call[Verdict]:
    """Scores one meme: a picture (a path, bytes or a PIL image), the words in it, its `caption`, or any of them.

    A picture that comes with no `text` is read by the service.
    With `store=False` nothing of it is kept, so its verdict takes no label.
    """
    about = {"ref": ref, "sender": sender, "store": None if store is True else store}
    return _post("v1/classify", Verdict, image, text=text, caption=caption, **about)


def classify_batch(items: Iterable[Item]) -> Call[list[Verdict | Refusal]]:
    """Scores up to 64 memes, in order. A bad item gets a `Refusal` and spoils no other."""
    prepared = [_prepared(item) for item in items]

    def read(reply: Any) -> list[Verdict | Refusal]:
        results = (_read(Refusal, each) if "error" in each else _read(Verdict, each) for each in reply["results"])
        return [each if isinstance(each, Refusal) else next(results) for each in prepared]

    sent = b",".join(each for each in prepared if isinstance(each, bytes))
    return Call("POST", "v1/classify/batch", read, b'{"items":[%s]}' % sent)


def label(
    id: str | None = None,
    *,
    hateful: bool,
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
    """Labels a verdict, named by its `id` or your `ref`, or a `meme` by its own id. It needs `image` again to train.

    A label that answers an appeal settles that post alone, unless `clear_meme` is true.
    A second call with the same `idempotency_key` returns the first label, and stores nothing.
    Reports and appeals that came after `seen_until` stay open.
    """
    word = {"hateful": hateful, "who": who, "reason": reason, "scope": scope, "source": source}
    terms = {
        "clear_meme": clear_meme or None,
        "idempotency_key": idempotency_key,
        "seen_until": seen_until.isoformat() if isinstance(seen_until, datetime) else seen_until,
    }
    return _post("v1/labels", LabelReceipt, image, id=id, ref=ref, meme=meme, **word, **terms)


def preview(
    id: str | None = None, *, ref: str | None = None, meme: str | None = None, who: str | None = None
) -> Call[Preview]:
    """Returns what stands for a post or a `meme`, and how many posts each possible label would change."""
    named = _given({"id": id, "ref": ref, "meme": meme, "who": who})
    return Call("GET", "v1/labels/preview", partial(_read, Preview), query=named)


def undo(label_id: int, *, who: str | None = None) -> Call[Label]:
    """Undoes a label. The one before it stands again."""
    if not str(label_id).isdecimal():  # it becomes part of the path
        raise BadInputError(f"A `label_id` is a whole number, not {label_id!r}.")
    return Call("DELETE", f"v1/labels/{label_id}", partial(_read, Label), query=_given({"who": who}))


def report(
    id: str | None = None, *, ref: str | None = None, context: str | None = None, image: "PictureSource | None" = None
) -> Call[ReviewReceipt]:
    """Queues a user's report of a post, named by its verdict's `id` or your `ref`."""
    return _post("v1/reviews", ReviewReceipt, image, id=id, ref=ref, kind="report", context=context)


def appeal(
    id: str | None = None, *, ref: str | None = None, context: str | None = None, image: "PictureSource | None" = None
) -> Call[ReviewReceipt]:
    """Queues an appeal against a verdict or a label, for another moderator to decide."""
    return _post("v1/reviews", ReviewReceipt, image, id=id, ref=ref, kind="appeal", context=context)


def history(id: str | None = None, *, ref: str | None = None) -> Call[History]:
    """A verdict, by its `id` or your `ref`, and what people have said since."""
    return Call("GET", "v1/verdicts", partial(_read, History), query=_given({"id": id, "ref": ref}))


def _post(path: str, reply: type[M], image: "PictureSource | None", **fields: object) -> Call[M]:
    return Call("POST", path, partial(_read, reply), _as_json(fields | {"image": picture_file(image)}))


def _prepared(item: Item) -> bytes | Refusal:
    try:
        return _as_json(fields_of(item))
    except MemesiftError as error:
        return refusal_of(item, error)


def _given(fields: Mapping[str, object]) -> dict[str, object]:
    return {name: value for name, value in fields.items() if value is not None}


def _as_json(fields: Mapping[str, object]) -> bytes:
    given = _given(fields)
    if isinstance(image := given.get("image"), bytes):
        given["image"] = base64.b64encode(image).decode()
    for name, value in given.items():
        if not isinstance(value, str | int | float):
            kind = f"{type(value).__module__}.{type(value).__name__}".removeprefix("builtins.")
            raise BadInputError(f"`{name}` cannot be sent as {kind}. Give a plain str, int or bool.")
    return json.dumps(given).encode()


def _read(model: type[M], fields: Any) -> M:
    """A warning that a newer service has added is passed on, and does not cost the caller the reply."""
    if "warnings" not in model.model_fields:
        return model.model_validate(fields)
    return model.model_validate(fields | {"warnings": []}).model_copy(update={"warnings": fields["warnings"]})
