"""The routes behind the console's Models page."""

from fastapi import APIRouter

from memesift.home import Home
from memesift.operations.overview import overview
from memesift.operations.versions import promote, rollback
from memesift.schema.overview import Overview
from memesift.schema.policy import HATE


def create_router(home: Home) -> APIRouter:
    router = APIRouter(prefix="/review/api", include_in_schema=False)

    @router.get("/models")
    def models(policy: str = HATE) -> Overview:
        return overview(home, policy)

    @router.post("/models/{version}/promote", status_code=204)
    def promote_version(version: str, live: str, policy: str = HATE) -> None:
        """`live` is the version that the page showed as live, or is empty if it showed none."""
        promote(home, version, policy=policy, live=live)

    @router.post("/rollback", status_code=204)
    def roll_back(to: str, live: str, policy: str = HATE) -> None:
        rollback(home, policy=policy, to=to, live=live)

    return router
