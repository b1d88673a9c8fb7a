"""The HTTP routes."""

from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi_offline import FastAPIOffline
from prometheus_client.exposition import choose_encoder
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from memesift import __version__
from memesift.schema import limits
from memesift.schema.errors import MemesiftError
from memesift.schema.verdict import Result, Submission, Verdict
from memesift.serving.auth import callers
from memesift.serving.auth.context import AccessContext
from memesift.serving.auth.http_guard import HttpGuard
from memesift.serving.console.routes import console_routes
from memesift.serving.console.sessions import session_routes
from memesift.serving.gateway.service import Service
from memesift.serving.http.bodies import read_json, read_meme
from memesift.serving.http.disconnects import while_connected
from memesift.serving.http.errors import problem_response, problems
from memesift.serving.http.openapi import with_access
from memesift.serving.http.routes.openai import routes_for_openai_clients
from memesift.serving.http.routes.reviews import routes_for_people


class BatchResults(BaseModel):
    results: list[Result]


class Status(BaseModel):
    status: str
    model_version: str | None


def create_app(service: Service, access: AccessContext | None = None) -> FastAPI:
    """Give it a `door` to share one with gRPC."""
    access = access or AccessContext(service)
    # The offline variant serves /docs from this process, where FastAPI's would load it from a CDN.
    app = FastAPIOffline(title="memesift", version=__version__, summary="Scores memes for hate.", redoc_url=None)
    for kind in (MemesiftError, RequestValidationError, HTTPException):
        app.add_exception_handler(kind, problem_response)
    app.add_middleware(HttpGuard, access)
    of_the_routes = app.openapi
    app.openapi = lambda: with_access(of_the_routes(), access.keyring.required)  # type: ignore[method-assign]
    refusals = problems(422)

    # The two bodies are parsed by hand: one comes in two forms, and in the other each item fails by itself.
    @app.post("/v1/classify", tags=["memes"], responses=refusals, openapi_extra=_meme_body())
    async def classify(request: Request) -> Verdict:
        """Scores one meme, sent as a form or as JSON."""
        with service.counted("http"):
            return await while_connected(request, service.classify(await read_meme(request)))

    @app.post("/v1/classify/batch", tags=["memes"], responses=refusals, openapi_extra=_batch_body())
    async def classify_batch(request: Request) -> BatchResults:
        """Scores many memes, in order. A bad item gets `error` and spoils no other."""
        with service.counted("http"):
            body = await read_json(request)
            items = body.get("items") if isinstance(body, dict) else None
            with callers.paying_for(items):
                return BatchResults(results=await while_connected(request, service.classify_batch(items)))

    app.include_router(routes_for_openai_clients(service))
    app.include_router(routes_for_people(service))
    app.include_router(console_routes(service))
    app.include_router(session_routes(service.home.keys, access.keyring), include_in_schema=False)

    @app.get("/healthz", tags=["service"])
    async def healthz() -> Status:
        """The gateway is alive."""
        return Status(status="alive", model_version=service.supervisor.version)

    @app.get("/readyz", tags=["service"], responses=problems(503))
    async def readyz() -> Status:
        """A model can score now."""
        service.supervisor.check_ready()
        return Status(status="ready", model_version=service.supervisor.version)

    @app.get("/metrics", tags=["service"], response_class=Response)
    async def metrics(request: Request) -> Response:
        """For Prometheus."""
        encode, media_type = choose_encoder(request.headers.get("accept", ""))
        await service.loop_metrics.refresh()
        return Response(encode(service.metrics.registry), media_type=media_type)

    return app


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
    as_json = {
        "schema": {"type": "object", "required": ["items"], "properties": {"items": items}},
        "example": {"items": [{"text": "me, pretending to work", "ref": "post-1"}]},
    }
    return {"requestBody": {"required": True, "content": {"application/json": as_json}}}
