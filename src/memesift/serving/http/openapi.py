"""The OpenAPI document: FastAPI's, and what the guard before the routes adds to it."""

from copy import deepcopy
from typing import Any

from memesift.serving.auth.roles import needed_for_route
from memesift.serving.http.errors import MODERATIONS, problems

_SCHEME = {"type": "http", "scheme": "bearer", "description": "From `memesift keys create`."}
_OPENAI_FAILURE = {"content": {"application/json": {"schema": {"$ref": "#/components/schemas/OpenAIFailure"}}}}
_RETRY_AFTER = {"Retry-After": {"description": "Seconds to wait.", "required": True, "schema": {"type": "integer"}}}
_MEANINGS = {
    400: "The request cannot be read.",
    401: "The key is missing, wrong or revoked.",
    403: "The key's role does not allow it, or it came from another site's page.",
    408: "The body came too slowly.",
    413: "It is over a limit.",
    429: "The key is over its rate, or the service is full.",
    500: "The service failed.",
    503: "The model or the database is not ready.",
}


def json_body(schema: dict[str, Any], **more: object) -> dict[str, Any]:
    """Returns the `openapi_extra` for a route that parses its JSON body itself."""
    return {"requestBody": {"required": True, "content": {"application/json": {"schema": schema, **more}}}}


def with_access(of_the_routes: dict[str, Any], keys_required: bool) -> dict[str, Any]:
    document = deepcopy(of_the_routes)
    document["components"]["securitySchemes"] = {"key": _SCHEME}
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            statuses = [403]
            if (need := needed_for_route(method.upper(), path)) != "nothing":
                operation["security"] = [{"key": []}] if keys_required else [{"key": []}, {}]
                operation["description"] += f"\n\nOnce a key exists, this needs one with the role `{need}` or above."
                statuses += [401, 429, 500, 503]
            if "requestBody" in operation:
                statuses += [400, 408, 413]
            responses = operation["responses"]
            for status in statuses:
                body = _OPENAI_FAILURE if path == MODERATIONS else problems(status)[status]
                responses[str(status)] = {"description": _MEANINGS[status], **body}
            for waiting in {"429", "503"} & responses.keys():
                responses[waiting]["headers"] = _RETRY_AFTER
            operation["responses"] = dict(sorted(responses.items()))
    return document
