"""Adds to FastAPI's OpenAPI document what it cannot infer: hand-parsed bodies, keys and the guard's errors."""

from copy import deepcopy
from typing import Any

from pydantic import BaseModel

from memesift.serving.auth.roles import role_for_route
from memesift.serving.http.errors import MODERATIONS, problems

_SCHEME = {"type": "http", "scheme": "bearer", "description": "From `memesift keys create`."}
_OPENAI_FAILURE = {"content": {"application/json": {"schema": {"$ref": "#/components/schemas/OpenAIFailure"}}}}
_RETRY_AFTER = {"Retry-After": {"description": "Seconds to wait.", "required": True, "schema": {"type": "integer"}}}
_DESCRIPTIONS = {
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


def model_body(model: type[BaseModel]) -> dict[str, Any]:
    return json_body(model.model_json_schema())


def add_access_details(generated: dict[str, Any], keys_required: bool) -> dict[str, Any]:
    """Returns a copy of the document with each route's role, and the errors that the guard can give."""
    document = deepcopy(generated)
    document["components"]["securitySchemes"] = {"key": _SCHEME}
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            statuses = [403]
            if (role := role_for_route(method.upper(), path)) != "nothing":
                operation["security"] = [{"key": []}] if keys_required else [{"key": []}, {}]
                needs = f"Once a key exists, this needs one with the role `{role}` or above."
                operation["description"] = f"{operation.get('description', '')}\n\n{needs}".lstrip()
                statuses += [401, 429, 500, 503]
            if "requestBody" in operation:
                statuses += [400, 408, 413]
            responses = operation["responses"]
            for status in statuses:
                body = _OPENAI_FAILURE if path == MODERATIONS else problems(status)[status]
                responses[str(status)] = {"description": _DESCRIPTIONS[status], **body}
            for retryable in {"429", "503"} & responses.keys():
                responses[retryable]["headers"] = _RETRY_AFTER
            operation["responses"] = dict(sorted(responses.items()))
    return document
