"""The public route that lists the policies."""

from fastapi import APIRouter
from pydantic import BaseModel

from memesift.review.policies import Policies
from memesift_client.replies import Policy


class PolicyList(BaseModel):
    policies: list[Policy]


def create_router(stored: Policies) -> APIRouter:
    router = APIRouter(prefix="/v1", tags=["service"])

    @router.get("/policies")
    def policies() -> PolicyList:
        """The latest revision of every policy, enabled or not, with the statement to show to a poster."""
        return PolicyList(policies=[Policy.model_validate(each, from_attributes=True) for each in stored.all()])

    return router
