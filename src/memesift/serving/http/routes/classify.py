"""The routes that score one meme or a batch."""

from typing import Any

from fastapi import APIRouter, Request
from pydantic import BaseModel

from memesift.schema import limits
from memesift.schema.submission import Submission
from memesift.serving.auth import callers
from memesift.serving.gateway.service import Service
from memesift.serving.http.bodies import read_form_or_json, read_json
from memesift.serving.http.disconnects import cancel_on_disconnect
from memesift.serving.http.errors import problems
from memesift.serving.http.openapi import json_body
from memesift_client.replies import Result, Verdict


class BatchResults(BaseModel):
    results: list[Result]


def create_router(service: Service) -> APIRouter:
    router = APIRouter(prefix="/v1", tags=["memes"], responses=problems(422))

    # The bodies are parsed by hand: a meme comes as a form or as JSON, and each item of a batch fails by itself.
    @router.post("/classify", openapi_extra=_meme_body())
    async def classify(request: Request) -> Verdict:
        """Scores one meme, sent as a form or as JSON."""
        with service.track_request("http"):
            return await cancel_on_disconnect(request, service.classify(await read_form_or_json(request)))

    @router.post("/classify/batch", openapi_extra=_batch_body())
    async def classify_batch(request: Request) -> BatchResults:
        """Scores many memes, in order. A bad item gets `error` and spoils no other."""
        with service.track_request("http"):
            body = await read_json(request)
            items = body.get("items") if isinstance(body, dict) else None
            with callers.charge_batch(items):
                return BatchResults(results=await cancel_on_disconnect(request, service.classify_batch(items)))

    return router


def _meme_schema(image_format: str) -> dict[str, Any]:
    fields: dict[str, dict[str, Any]] = {
        name: {"type": "string", "description": field.description} for name, field in Submission.model_fields.items()
    }
    fields["image"]["format"] = image_format
    fields["text"]["maxLength"] = fields["caption"]["maxLength"] = limits.TEXT_CHARACTERS
    fields["ref"]["maxLength"] = fields["sender"]["maxLength"] = limits.REF_CHARACTERS
    fields["store"]["type"] = "boolean"
    return {"type": "object", "properties": fields, "additionalProperties": False}


def _meme_body() -> dict[str, Any]:
    form = {"schema": _meme_schema("binary")}
    as_json = {"schema": _meme_schema("byte"), "example": {"text": "when the build is green on the first try"}}
    return {"requestBody": {"required": True, "content": {"multipart/form-data": form, "application/json": as_json}}}


def _batch_body() -> dict[str, Any]:
    items = {"type": "array", "maxItems": limits.BATCH_ITEMS, "items": _meme_schema("byte")}
    schema = {"type": "object", "required": ["items"], "properties": {"items": items}}
    return json_body(schema, example={"items": [{"text": "me, pretending to work", "ref": "post-1"}]})
