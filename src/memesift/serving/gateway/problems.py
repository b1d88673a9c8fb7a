"""Errors as HTTP gives them."""

from http import HTTPStatus
from typing import Any

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from memesift.schema.errors import BadInputError, MemesiftError, Problem
from memesift.serving.gateway.service import RETRY_AFTER

_PROBLEM_JSON = "application/problem+json"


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
    if problem.status in RETRY_AFTER:
        headers["Retry-After"] = RETRY_AFTER[problem.status]
    return Response(problem.model_dump_json(), problem.status, headers, _PROBLEM_JSON)


def problems(*statuses: int) -> dict[int | str, dict[str, Any]]:
    return {
        status: {"content": {_PROBLEM_JSON: {"schema": {"$ref": "#/components/schemas/Problem"}}}}
        for status in statuses
    }
