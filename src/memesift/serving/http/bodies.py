"""Parses HTTP bodies into fields. `auth/http_guard.py` limits their size and time."""

import json
import re

from python_multipart.multipart import parse_options_header
from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.types import Message

from memesift.schema import limits
from memesift.schema.errors import BadInputError, MalformedRequestError, TooLargeError

_FORM_FIELDS = 16
_JSON_MARK = re.compile(r'["\[\]{},]')


async def read_json(request: Request, fault: str = "is not valid JSON") -> object:
    body = await _read(request)
    try:
        return parse_json(body)
    except ValueError as error:
        raise MalformedRequestError(f"The body {fault}: {error}") from None


def parse_json(body: bytes) -> object:
    """Checks the depth and the number of values before parsing, as three bytes of JSON can take sixty in memory."""
    text = body.decode(json.detect_encoding(body), "surrogatepass")
    decoder, offset, depth, values = json.JSONDecoder(), 0, 0, 0
    while mark := _JSON_MARK.search(text, offset):
        offset = decoder.raw_decode(text, mark.start())[1] if mark[0] == '"' else mark.end()
        depth += (mark[0] in "[{") - (mark[0] in "]}")
        if depth > limits.JSON_DEPTH:
            raise ValueError(f"it nests more than {limits.JSON_DEPTH} deep")
        values += 1
        if values > limits.REQUEST_VALUES:
            advice = f"A batch holds at most {limits.BATCH_ITEMS} items."
            raise TooLargeError(f"The body has more than {limits.REQUEST_VALUES:,} parts. {advice}")
    return decoder.decode(text)


async def read_form_or_json(request: Request) -> object:
    """Parses a form or JSON. JSON is accepted under any content type, as `curl -d` marks it as a URL-encoded form."""
    kind, options = parse_options_header(request.headers.get("content-type"))
    if kind not in (b"multipart/form-data", b"application/x-www-form-urlencoded"):
        return await read_json(request, "is neither a multipart form nor valid JSON")
    body = await _read(request)

    async def replay() -> Message:
        return {"type": "http.request", "body": body}

    replayed = Request(request.scope, replay)
    if kind != b"multipart/form-data":
        return await (read_json(replayed) if body.lstrip().startswith(b"{") else _read_form(replayed))
    # The parser skips a part that is cut off, which would score a meme without its picture.
    if b"--%s--" % options.get(b"boundary", b"") not in body:
        raise MalformedRequestError("The multipart body is cut off before its closing boundary.")
    return await _read_form(replayed)


async def read_given_fields(request: Request) -> object:
    """Reads a form or JSON, and leaves out the fields that are empty in a form or null in JSON."""
    fields = await read_form_or_json(request)
    return {name: value for name, value in fields.items() if value is not None} if isinstance(fields, dict) else fields


async def _read_form(request: Request) -> dict[str, object]:
    fields: dict[str, object] = {}
    try:
        async with request.form(
            max_files=_FORM_FIELDS, max_fields=_FORM_FIELDS, max_part_size=limits.REQUEST_BYTES
        ) as form:
            for name, value in form.multi_items():
                if name in fields:
                    raise BadInputError(
                        f"The form has `{name}` more than once. For many memes, use /v1/classify/batch."
                    )
                if isinstance(value, UploadFile):  # a browser sends a nameless, empty one when no file was chosen
                    fields[name] = await value.read() if value.filename or value.size else None
                else:
                    fields[name] = value or None
    except (HTTPException, ValueError) as error:
        raise MalformedRequestError(f"The form cannot be read: {getattr(error, 'detail', error)}") from None
    return fields


async def _read(request: Request) -> bytes:
    try:
        return b"".join([chunk async for chunk in request.stream()])  # `request.body` would keep a copy to the end
    except ClientDisconnect:
        raise MalformedRequestError("The connection closed before the body ended.") from None
