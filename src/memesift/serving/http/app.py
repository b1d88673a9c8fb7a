"""Builds the FastAPI application from the routes, the guard and the error handlers."""

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException

from memesift import __version__
from memesift.schema.errors import MemesiftError
from memesift.serving.auth.context import AccessContext
from memesift.serving.auth.http_guard import HttpGuard
from memesift.serving.gateway.service import Service
from memesift.serving.http.errors import problem_response
from memesift.serving.http.openapi import add_access_details
from memesift.serving.http.routes import (
    classify,
    console,
    judge,
    labels,
    models,
    monitoring,
    openai,
    policies,
    policy_page,
    quality,
    raids,
    report,
    reviews,
    sessions,
)


def create_app(service: Service, access: AccessContext | None = None) -> FastAPI:
    """Pass `access` to share keys, rate limits and the memory budget with the gRPC server."""
    access = access or AccessContext(service)
    # The offline variant serves /docs from this process, where FastAPI's would load it from a CDN.
    app = FastAPIOffline(title="memesift", version=__version__, summary="Scores memes for hate.", redoc_url=None)
    for kind in (MemesiftError, RequestValidationError, HTTPException):
        app.add_exception_handler(kind, problem_response)
    app.add_middleware(HttpGuard, access)
    generate_openapi = app.openapi
    app.openapi = lambda: add_access_details(generate_openapi(), access.key_cache.required)  # type: ignore[method-assign]

    app.include_router(classify.create_router(service))
    app.include_router(openai.create_router(service))
    app.include_router(labels.create_router(service))
    app.include_router(reviews.create_router(service))
    app.include_router(policies.create_router(service.home.policies))
    app.include_router(raids.create_router(service))
    app.include_router(console.create_router(service))
    app.include_router(policy_page.create_router(service))
    app.include_router(models.create_router(service.home))
    app.include_router(report.create_router(service.home))
    app.include_router(quality.create_router(service.home.engine, service.home.settings.second_opinion_share))
    app.include_router(judge.create_router(service.home))
    app.include_router(sessions.create_router(service.home.keys, access.key_cache))
    app.include_router(monitoring.create_router(service))
    return app
