"""The routes that list raids, show one, settle it and undo that. They need no model."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Path, Request

from memesift.schema.label import ANONYMOUS
from memesift.schema.raid import Raid, RaidSummary, Settlement, SettleRequest
from memesift.schema.review import ReviewerRequest
from memesift.serving.auth.callers import check_may_undo, with_caller_name
from memesift.serving.gateway.service import Service
from memesift.serving.http.bodies import read_json
from memesift.serving.http.errors import problems
from memesift.serving.http.openapi import model_body

RaidId = Annotated[int, Path(description="As `GET /v1/raids` or a question gives it.")]


def create_router(service: Service) -> APIRouter:
    router = APIRouter(prefix="/v1", tags=["people"], responses=problems(404, 422))
    raids = service.home.raids

    @router.get("/raids")
    def open_raids() -> list[RaidSummary]:
        """The raids that wait for review, the largest first."""
        return raids.open()

    @router.get("/raids/{raid}")
    def one_raid(raid: RaidId) -> Raid:
        """A raid's memes, senders and timeline."""
        return raids.get(raid)

    @router.post("/raids/{raid}/labels", responses=problems(409), openapi_extra=model_body(SettleRequest))
    async def settle_raid(raid: RaidId, request: Request) -> Settlement:
        """Labels every meme of a raid, except those that are left out."""
        with service.track_request("http"):
            sent = SettleRequest.parse(with_caller_name(await read_json(request)))
            return await asyncio.to_thread(raids.settle, raid, sent)

    @router.delete("/raids/{raid}/labels")
    def undo_raid(raid: RaidId, who: str = ANONYMOUS) -> Settlement:
        """Undoes the labels that settled a raid, which then waits for review again."""
        given = raids.labels(raid)
        for label in given:
            check_may_undo(label)
        return raids.undo(raid, given, ReviewerRequest.parse(with_caller_name({"who": who})).who)

    return router
