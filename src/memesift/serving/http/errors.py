"""Turns errors into HTTP responses: problem documents, or OpenAI's format on its route."""

from http import HTTPStatus
from typing import Any, Literal

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException

from memesift.schema.errors import BadInputError, MemesiftError, Problem, RateLimitedError

MODERATIONS = "/v1/moderations"
"""The one route whose errors take OpenAI's shape."""

_PROBLEM_JSON = "application/problem+json"
_RETRY_AFTER = {429: "1", 503: "5"}  # seconds, by status
_HEADERS = {401: {"WWW-Authenticate": 'Bearer realm="memesift"'}, 408: {"Connection": "close"}}

_OpenAIKind = Literal["invalid_request_error", "rate_limit_error", "server_error"]


class OpenAIError(BaseModel):
    message: str
    type: _OpenAIKind
    param: None
    code: str = Field(description="As in a problem document.")


class OpenAIFailure(BaseModel):
    error: OpenAIError


def retry_after(error: MemesiftError) -> str | None:
    """Returns the seconds for a `Retry-After` header, or None if retrying would not help."""
    return str(error.seconds) if isinstance(error, RateLimitedError) else _RETRY_AFTER.get(error.status)


def problem_response(request: Request, error: Exception) -> Response:
    headers: dict[str, str] = {}
    if isinstance(error, MemesiftError):
        problem = error.problem()
    elif isinstance(error, RequestValidationError):
        problem = BadInputError("; ".join(f"{each['loc'][-1]}: {each['msg']}" for each in error.errors())).problem()
    elif isinstance(error, HTTPException):
        headers.update(error.headers or {})
        code = HTTPStatus(error.status_code).name.lower()
        problem = Problem.of(error.status_code, code, f"There is no {request.method} route here. See /docs.")
    else:
        problem = MemesiftError("The request failed. The service's log says why.").problem()
    if isinstance(error, MemesiftError) and (seconds := retry_after(error)):
        headers["Retry-After"] = seconds
    headers |= _HEADERS.get(problem.status, {})
    request.scope["memesift.code"] = problem.code  # for the log
    if request.scope["path"] == MODERATIONS:
        return _openai_response(problem, headers)
    return Response(problem.model_dump_json(), problem.status, headers, _PROBLEM_JSON)


def _openai_response(problem: Problem, headers: dict[str, str]) -> Response:
    status = 400 if problem.status == 422 else problem.status  # OpenAI's clients catch BadRequestError
    kind: _OpenAIKind = (
        "server_error" if status >= 500 else "rate_limit_error" if status == 429 else "invalid_request_error"
    )
    failure = OpenAIFailure(error=OpenAIError(message=problem.detail, type=kind, param=None, code=problem.code))
    return Response(failure.model_dump_json(), status, headers, "application/json")


def problems(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """Returns the OpenAPI `responses` that declare a problem document for each status."""
    return {
        status: {"content": {_PROBLEM_JSON: {"schema": {"$ref": "#/components/schemas/Problem"}}}}
        for status in statuses
    }
