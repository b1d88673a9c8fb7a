"""The routes that serve the console's files, and the data that only its pages use."""

import asyncio
import mimetypes

from fastapi import APIRouter, Request, Response
from fastapi.responses import FileResponse

from memesift.operations.labels import meme_named
from memesift.operations.reviews import picture_of, withdrawn_among
from memesift.operations.search import meme_history, search
from memesift.policies.decisions import deciding_policy
from memesift.review.quality.blinding import blind_verdict, review_behind
from memesift.schema.console import (
    ExplanationReply,
    MemeHistory,
    PictureSearchRequest,
    SearchRequest,
    SearchResults,
    ShownMemes,
    UploadedPicture,
)
from memesift.schema.errors import NotFoundError
from memesift.schema.submission import Submission
from memesift.serving.auth.callers import caller_name
from memesift.serving.console import STATIC_FILES
from memesift.serving.gateway.service import Service
from memesift.serving.http.bodies import read_form_or_json, read_given_fields, read_json
from memesift.serving.http.pictures import picture_response, upload_response

_CONTENT_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src 'self' blob:; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
)
_FILE_HEADERS = {
    "Content-Security-Policy": _CONTENT_POLICY,
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cache-Control": "no-cache",
}


def create_router(service: Service) -> APIRouter:
    router = APIRouter(include_in_schema=False)
    home = service.home

    @router.get("/review")
    def page() -> Response:
        return file("index.html")

    @router.get("/review/static/{name}")
    def file(name: str) -> Response:
        if name not in STATIC_FILES:
            raise NotFoundError("The console has no such file.")
        return FileResponse(STATIC_FILES[name], headers=_FILE_HEADERS, media_type=mimetypes.guess_type(name)[0])

    @router.get("/review/api/posts")
    def posts(request: Request) -> SearchResults:
        return search(home, SearchRequest.parse(dict(request.query_params)), who=caller_name())

    @router.post("/review/api/posts")
    async def posts_like(request: Request) -> SearchResults:
        """Searches by an uploaded picture. For the next page, send the picture again with the fields of `more`."""
        sent = PictureSearchRequest.parse(await read_given_fields(request))
        wanted = SearchRequest(**sent.model_dump(exclude={"image"}))
        return await asyncio.to_thread(search, home, wanted, sent.image, caller_name())

    @router.post("/review/api/quarantined")
    async def withdrawn(request: Request) -> list[str]:
        """Returns which of an open page's pictures have been quarantined or erased since it loaded them."""
        shown = ShownMemes.parse(await read_json(request)).memes
        return await asyncio.to_thread(withdrawn_among, home, shown)

    @router.get("/review/api/memes/{key}")
    def history(key: str) -> MemeHistory:
        return meme_history(home, key)

    @router.get("/review/api/memes/{key}/picture")
    async def picture(key: str) -> Response:
        return await picture_response(home, await asyncio.to_thread(meme_named, home, key))

    @router.get("/review/api/memes/{key}/why")
    async def why(key: str, policy: str | None = None, scores: bool = False) -> ExplanationReply:
        meme = await asyncio.to_thread(meme_named, home, key)
        image = await asyncio.to_thread(picture_of, home, meme) if meme.picture else None
        found = await explain(Submission(image=image, text=meme.text_as_sent, caption=meme.caption_as_sent), policy)
        if found.verdict and review_behind(key):
            found.verdict = blind_verdict(found.verdict)
        without_scores = ExplanationReply(policy=found.policy, precedents=found.precedents, uncompared=found.uncompared)
        return found if scores else without_scores

    @router.post("/review/api/views")
    async def views(request: Request) -> Response:
        return await upload_response(home, UploadedPicture.parse(await read_given_fields(request)).image)

    @router.post("/review/api/try")
    async def try_a_meme(request: Request, policy: str | None = None) -> ExplanationReply:
        return await explain(Submission.parse(await read_form_or_json(request)), policy)

    async def explain(submission: Submission, wanted: str | None) -> ExplanationReply:
        """Explains the `wanted` policy's score. If that is not enabled, it explains the policy that decides."""
        enabled = [each.name for each in await asyncio.to_thread(home.policies.enabled)]
        policy = wanted if wanted in enabled else enabled[0]
        verdict, explanation = await service.explain(submission, policy)
        if policy not in (wanted, deciding := deciding_policy(verdict.policies)):
            return await explain(submission, deciding)
        held = {meme.key for meme in await asyncio.to_thread(home.blind_tasks.held_by, caller_name())}
        explanation.precedents = [each for each in explanation.precedents if each.meme not in held]
        return ExplanationReply(policy=policy, verdict=verdict, **dict(explanation))

    return router
