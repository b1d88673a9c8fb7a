"""The routes for reports, appeals, the review queue and quarantine. They need no model."""

import asyncio
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response

from memesift.operations.labels import subject_of
from memesift.operations.quarantine import quarantine
from memesift.operations.reviews import queue_state, request_review
from memesift.schema.label import ANONYMOUS, MemeSelector
from memesift.schema.quarantine import Quarantine, QuarantineRequest
from memesift.schema.review import NextTaskRequest, Question, QueueState, ReleaseRequest, ReviewerRequest, ReviewRequest
from memesift.serving.auth.callers import with_caller_name
from memesift.serving.gateway.service import Service
from memesift.serving.http.bodies import read_given_fields, read_json
from memesift.serving.http.errors import problems
from memesift.serving.http.openapi import model_body
from memesift.serving.http.pictures import picture_response
from memesift_client.replies import HATE, ReviewReceipt

_PICTURE_RESPONSE: dict[int | str, dict[str, Any]] = {200: {"content": {"image/*": {}}}}


def create_router(service: Service) -> APIRouter:
    router = APIRouter(prefix="/v1", tags=["people"], responses=problems(404, 422))
    home = service.home

    @router.post("/reviews", openapi_extra=model_body(ReviewRequest))
    async def review(request: Request) -> ReviewReceipt:
        """Queues a user's report or an appeal."""
        with service.track_request("http"):
            sent = ReviewRequest.parse(await read_given_fields(request))
            return await asyncio.to_thread(request_review, home, sent)

    @router.get("/reviews")
    def state(
        who: str = ANONYMOUS, language: str | None = None, policy: Annotated[list[str] | None, Query()] = None
    ) -> QueueState:
        """What is waiting, and what the audit says of the model."""
        asker = NextTaskRequest.parse(with_caller_name({"who": who, "language": language, "policy": policy or HATE}))
        return queue_state(home.review_queue, asker.who, asker.language, asker.policies)

    @router.post(
        "/reviews/next",
        response_model=Question,
        responses={204: {}},
        openapi_extra=model_body(NextTaskRequest),
    )
    async def ask(request: Request) -> Question | Response:
        """The next meme for this reviewer, or 204 if none is waiting."""
        asker = NextTaskRequest.parse(with_caller_name(await read_json(request)))
        question = await asyncio.to_thread(home.review_queue.ask, asker.who, asker.language, asker.policies)
        if question and await request.is_disconnected():  # or nobody would get it for ten minutes
            await asyncio.to_thread(home.review_queue.release, question.review, asker.who, skip=False)
        return question or Response(status_code=204)

    @router.post("/reviews/{review}/hold", responses=problems(409), openapi_extra=model_body(ReviewerRequest))
    async def hold(review: str, request: Request) -> Question:
        """Keeps a question for another ten minutes, or takes it back after an undo or a skip."""
        asker = ReviewerRequest.parse(with_caller_name(await read_json(request)))
        return await asyncio.to_thread(home.review_queue.hold, review, asker.who)

    @router.post("/reviews/{review}/release", status_code=204, openapi_extra=model_body(ReleaseRequest))
    async def release(review: str, request: Request) -> None:
        """Gives a question back unanswered."""
        sent = ReleaseRequest.parse(with_caller_name(await read_json(request)))
        await asyncio.to_thread(home.review_queue.release, review, sent.who, skip=sent.skip)

    @router.post("/quarantines", openapi_extra=model_body(QuarantineRequest))
    async def quarantine_picture(request: Request) -> Quarantine:
        """Puts a picture that may be illegal, and its copies, out of reach, and blocks it whatever its text."""
        with service.track_request("http"):
            sent = QuarantineRequest.parse(with_caller_name(await read_given_fields(request)))
            return await asyncio.to_thread(quarantine, home, sent)

    @router.get("/reviews/{review}/picture", response_class=Response, responses=problems(409) | _PICTURE_RESPONSE)
    async def picture(review: str) -> Response:
        """Its picture, encoded anew."""
        subject = await asyncio.to_thread(subject_of, home, MemeSelector.parse({"review": review}))
        return await picture_response(home, subject.meme)

    return router
