"""The role that each HTTP route and gRPC method needs. Any that is not listed here needs `admin`."""

from typing import Literal

from starlette.routing import compile_path

from memesift.schema.key import Role

RequiredRole = Role | Literal["nothing"]

_ROUTES: dict[RequiredRole, tuple[str, ...]] = {
    "classify": (
        "POST /v1/classify",
        "POST /v1/classify/batch",
        "POST /v1/moderations",
        "POST /v1/reviews",
        "GET /v1/verdicts",
        "GET /v1/policies",
        "GET /metrics",
    ),
    # Probes, files that are the same in every deployment, and signing out, which must never be refused.
    "nothing": (
        "GET /healthz",
        "GET /readyz",
        "GET /docs",
        "GET /openapi.json",
        "GET /static-offline-docs/{name}",
        "GET /review",
        "GET /review/",
        "GET /review/static/{name}",
        "DELETE /review/api/session",
    ),
    "review": (
        "POST /v1/labels",
        "GET /v1/labels/preview",
        "DELETE /v1/labels/{label_id}",
        "POST /v1/quarantines",
        "GET /v1/raids",
        "GET /v1/raids/{raid}",
        "POST /v1/raids/{raid}/labels",
        "DELETE /v1/raids/{raid}/labels",
        "GET /v1/reviews",
        "POST /v1/reviews/next",
        "POST /v1/reviews/{review}/hold",
        "POST /v1/reviews/{review}/release",
        "GET /v1/reviews/{review}/picture",
        "GET /review/api/session",
        "POST /review/api/session",
        "POST /review/api/quarantined",
        "GET /review/api/policies",
        "GET /review/api/labels/{label_id}/judgement",
        "GET /review/api/posts",
        "POST /review/api/posts",
        "GET /review/api/memes/{key}",
        "GET /review/api/memes/{key}/picture",
        "GET /review/api/memes/{key}/why",
        "POST /review/api/try",
        "POST /review/api/views",
        "GET /review/api/models",
        "GET /review/api/models/labels",
    ),
}
_PATTERNS = [(compile_path(f"/{route}")[0], need) for need, routes in _ROUTES.items() for route in routes]

_METHODS: dict[str, RequiredRole] = {
    "/memesift.v1.ModerationService/Classify": "classify",
    "/memesift.v1.ModerationService/ClassifyBatch": "classify",
    "/memesift.v1.ModerationService/ClassifyStream": "classify",
    "/memesift.v1.ModerationService/Label": "review",
    "/grpc.health.v1.Health/Check": "nothing",
    "/grpc.health.v1.Health/Watch": "nothing",
    "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo": "nothing",
}


def role_for_route(method: str, path: str) -> RequiredRole:
    return next((need for pattern, need in _PATTERNS if pattern.fullmatch(f"/{method} {path}")), "admin")


def role_for_method(name: str) -> RequiredRole:
    return _METHODS.get(name, "admin")
