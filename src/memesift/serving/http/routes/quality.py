"""The route behind the console's Quality page. It is not in the table of roles, so it needs an admin."""

from fastapi import APIRouter
from sqlalchemy import Engine

from memesift.review.quality.figures import quality
from memesift.schema.quality import Quality
from memesift_client.replies import HATE


def create_router(engine: Engine, second_opinion_share: float) -> APIRouter:
    router = APIRouter(prefix="/review/api", include_in_schema=False)

    @router.get("/quality")
    def moderators_quality(policy: str = HATE) -> Quality:
        return quality(engine, policy, second_opinion_share)

    return router
