"""The routes that give, preview and undo labels, and show a verdict's history. They need no model."""

from typing import Annotated

from fastapi import APIRouter, Query, Request

from memesift.operations.labels import undo_label
from memesift.operations.preview import preview
from memesift.operations.reviews import history
from memesift.schema.label import ANONYMOUS, LabelRequest, PostSelector, PreviewRequest
from memesift.schema.review import ReviewerRequest
from memesift.serving.auth.callers import authorize_label, check_may_undo, with_caller_name
from memesift.serving.gateway.service import Service
from memesift.serving.http.bodies import read_given_fields
from memesift.serving.http.errors import problems
from memesift.serving.http.openapi import model_body
from memesift_client.replies import History, Label, LabelReceipt, Preview


def create_router(service: Service) -> APIRouter:
    router = APIRouter(prefix="/v1", tags=["people"], responses=problems(404, 422))
    home = service.home

    @router.post("/labels", responses=problems(409), openapi_extra=model_body(LabelRequest))
    async def label(request: Request) -> LabelReceipt:
        """Stores a person's label on a scored meme. It overrides the model at once, on copies of the meme too."""
        with service.track_request("http"):
            return await service.label(authorize_label(await _read_label(request)))

    @router.get("/labels/preview")
    def preview_labels(
        verdict: Annotated[str | None, Query(alias="id")] = None,
        ref: str | None = None,
        review: str | None = None,
        meme: str | None = None,
        policy: str | None = None,
        who: str = ANONYMOUS,
    ) -> Preview:
        """What stands for a post or a meme, and how many posts each possible label would change."""
        named = {"id": verdict, "ref": ref, "review": review, "meme": meme, "policy": policy, "who": who}
        return preview(home, PreviewRequest.parse(with_caller_name(named)))

    @router.delete("/labels/{label_id}")
    def undo(label_id: int, who: str = ANONYMOUS) -> Label:
        """Undoes a label. It stays in the history, and the one before it stands again."""
        if label := home.labels.get(label_id):
            check_may_undo(label)
        return undo_label(home, label_id, ReviewerRequest.parse(with_caller_name({"who": who})).who)

    @router.get("/verdicts")
    def verdicts(verdict: Annotated[str | None, Query(alias="id")] = None, ref: str | None = None) -> History:
        """A verdict, by its id or your `ref`, with its history of labels."""
        return history(home, PostSelector.parse({"id": verdict, "ref": ref}))

    return router


async def _read_label(request: Request) -> object:
    fields = await read_given_fields(request)
    for name in ("violates", "hateful", "clear_meme"):
        if isinstance(fields, dict) and fields.get(name) in ("true", "false"):  # a form has only text
            fields[name] = fields[name] == "true"
    return fields
