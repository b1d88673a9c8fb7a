"""The routes behind the console's Models page."""

from fastapi import APIRouter

from memesift.home import Home
from memesift.operations.overview import overview
from memesift.operations.versions import promote, rollback
from memesift.schema.overview import Overview


def create_router(home: Home) -> APIRouter:
    router = APIRouter(prefix="/review/api", include_in_schema=False)

    @router.get("/models")
    def models() -> Overview:
        return overview(home)

    @router.post("/models/{version}/promote", status_code=204)
    def promote_version(version: str, live: str) -> None:
        """`live` is the version that the page showed as live, or is empty if it showed none."""
        promote(home, version, live=live)

    @router.post("/rollback", status_code=204)
    def roll_back(to: str, live: str) -> None:
        rollback(home, to=to, live=live)

    return router
