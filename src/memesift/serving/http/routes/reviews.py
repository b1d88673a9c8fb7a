"""The HTTP routes for labels, reports, appeals and the queue."""

import asyncio
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel

from memesift.operations.labels import undo_label
from memesift.operations.preview import preview
from memesift.operations.quarantine import quarantine
from memesift.operations.reviews import history, queue_state, request_review
from memesift.schema.label import ANONYMOUS, AboutAPost, History, Label, LabelReceipt, LabelRequest
from memesift.schema.preview import Preview, PreviewRequest
from memesift.schema.quarantine import Quarantine, QuarantineRequest
from memesift.schema.review import Asker, NextQuestion, Question, QueueState, Release, ReviewReceipt, ReviewRequest
from memesift.serving.auth.callers import check_may_undo, signed, signed_label
from memesift.serving.gateway.service import Service
from memesift.serving.http.bodies import read_json, read_meme
from memesift.serving.http.errors import problems
from memesift.serving.http.pictures import picture_response

_LABEL_IDS = range(2**63)  # all that the database can be asked for
_A_PICTURE: dict[int | str, dict[str, Any]] = {200: {"content": {"image/*": {}}}}


def routes_for_people(service: Service) -> APIRouter:
    """They need no model, so they answer while one loads."""
    router, home = APIRouter(prefix="/v1", tags=["people"], responses=problems(404, 422)), service.home

    @router.post("/labels", responses=problems(409), openapi_extra=_body(LabelRequest))
    async def label(request: Request) -> LabelReceipt:
        """A person's word on a meme that was scored. It acts at once, on copies of the meme too."""
        with service.counted("http"):
            return await service.label(signed_label(await _read_label(request)))

    @router.get("/labels/preview")
    def preview_labels(
        verdict: Annotated[str | None, Query(alias="id")] = None,
        ref: str | None = None,
        review: str | None = None,
        meme: str | None = None,
        who: str = ANONYMOUS,
    ) -> Preview:
        """What stands for a post or a meme, and how many posts each possible label would change."""
        named = {"id": verdict, "ref": ref, "review": review, "meme": meme, "who": who}
        return preview(home, PreviewRequest.parse(signed(named)))

    @router.delete("/labels/{label_id}")
    def undo(label_id: int, who: str = ANONYMOUS) -> Label:
        """Undoes a label. It stays in the history, and the one before it stands again."""
        if label_id in _LABEL_IDS and (label := home.labels.get(label_id)):
            check_may_undo(label)
        return undo_label(home, label_id, Asker.parse(signed({"who": who})).who)

    @router.get("/verdicts")
    def verdicts(verdict: Annotated[str | None, Query(alias="id")] = None, ref: str | None = None) -> History:
        """A verdict, by its id or your `ref`, with its history of labels."""
        return history(home, AboutAPost.parse({"id": verdict, "ref": ref}))

    @router.post("/reviews", openapi_extra=_body(ReviewRequest))
    async def review(request: Request) -> ReviewReceipt:
        """Queues a user's report or an appeal."""
        with service.counted("http"):
            return await asyncio.to_thread(request_review, home, ReviewRequest.parse(await _read_form_or_json(request)))

    @router.get("/reviews")
    def state(who: str = ANONYMOUS, language: str | None = None) -> QueueState:
        """What is waiting, and what the audit says of the model."""
        asker = NextQuestion.parse(signed({"who": who, "language": language}))
        return queue_state(home, asker.who, asker.language)

    @router.post("/reviews/next", response_model=Question, responses={204: {}}, openapi_extra=_body(NextQuestion))
    async def ask(request: Request) -> Question | Response:
        """The next meme for this reviewer, or 204 if none is waiting."""
        asker = NextQuestion.parse(signed(await read_json(request)))
        return await asyncio.to_thread(home.questions.ask, asker.who, asker.language) or Response(status_code=204)

    @router.post("/reviews/{review}/hold", responses=problems(409), openapi_extra=_body(Asker))
    async def hold(review: str, request: Request) -> Question:
        """Keeps a question for another ten minutes, or takes it back after an undo or a skip."""
        asker = Asker.parse(signed(await read_json(request)))
        return await asyncio.to_thread(home.questions.hold, review, asker.who)

    @router.post("/reviews/{review}/release", status_code=204, openapi_extra=_body(Release))
    async def release(review: str, request: Request) -> None:
        """Gives a question back unanswered."""
        sent = Release.parse(signed(await read_json(request)))
        await asyncio.to_thread(home.questions.release, review, sent.who, skip=sent.skip)

    @router.post("/quarantines", openapi_extra=_body(QuarantineRequest))
    async def quarantine_picture(request: Request) -> Quarantine:
        """Puts a picture that may be illegal, and its copies, out of reach, and blocks it whatever its text."""
        with service.counted("http"):
            sent = QuarantineRequest.parse(signed(await _read_form_or_json(request)))
            return await asyncio.to_thread(quarantine, home, sent)

    @router.get("/reviews/{review}/picture", response_class=Response, responses=problems(409) | _A_PICTURE)
    async def picture(review: str) -> Response:
        """Its picture, encoded anew."""
        return await picture_response(home, (await asyncio.to_thread(home.reviews.subject, review)).meme)

    return router


async def _read_form_or_json(request: Request) -> object:
    """A form's empty field is one that was not given."""
    fields = await read_meme(request)
    return {name: value for name, value in fields.items() if value is not None} if isinstance(fields, dict) else fields


async def _read_label(request: Request) -> object:
    fields = await _read_form_or_json(request)
    for name in ("hateful", "clear_meme"):
        if isinstance(fields, dict) and fields.get(name) in ("true", "false"):  # a form has only text
            fields[name] = fields[name] == "true"
    return fields


def _body(model: type[BaseModel]) -> dict[str, Any]:
    return {"requestBody": {"required": True, "content": {"application/json": {"schema": model.model_json_schema()}}}}
