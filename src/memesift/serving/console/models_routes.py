"""Answers the console's Models page."""

from fastapi import APIRouter

from memesift.operations.overview import overview
from memesift.operations.versions import promote, rollback
from memesift.schema.overview import Overview
from memesift.serving.gateway.service import Service


def models_routes(service: Service) -> APIRouter:
    api, home = APIRouter(prefix="/review/api"), service.home

    @api.get("/models")
    def models() -> Overview:
        return overview(home)

    @api.post("/models/{version}/promote", status_code=204)
    def make_live(version: str, live: str) -> None:
        """`live` is the version that the page showed as live, or is empty if it showed none."""
        promote(home, version, live=live)

    @api.post("/rollback", status_code=204)
    def go_back(to: str, live: str) -> None:
        rollback(home, to=to, live=live)

    return api
