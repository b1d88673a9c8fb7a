"""The routes that serve the console's files, and the data that only its pages use."""

import asyncio
import mimetypes

from fastapi import APIRouter, Request, Response
from fastapi.responses import FileResponse, JSONResponse

from memesift.operations.reviews import picture_of
from memesift.operations.search import meme_history, search
from memesift.schema.console import (
    ExplanationReply,
    MemeHistory,
    PictureSearchRequest,
    SearchRequest,
    SearchResults,
    ShownMemes,
)
from memesift.schema.errors import HomeError, NotFoundError
from memesift.schema.submission import Submission
from memesift.serving.console import STATIC_FILES
from memesift.serving.gateway.service import Service
from memesift.serving.http.bodies import read_form_or_json, read_given_fields, read_json
from memesift.serving.http.pictures import picture_response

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

    @router.get("/review/api/policy")
    def policy() -> Response:
        path = home.settings.policy or home.settings.home / "policy.md"
        try:
            return JSONResponse(path.read_text("utf-8-sig", errors="replace"))
        except FileNotFoundError:
            raise NotFoundError(f"There is no policy yet. Ask an admin to write it in {path}.") from None
        except OSError as error:
            raise HomeError(f"The policy in {path} cannot be read: {error.strerror}. Tell an admin.") from None

    @router.get("/review/api/posts")
    def posts(request: Request) -> SearchResults:
        return search(home, SearchRequest.parse(dict(request.query_params)))

    @router.post("/review/api/posts")
    async def posts_like(request: Request) -> SearchResults:
        """Searches by an uploaded picture. For the next page, send the picture again with the fields of `more`."""
        sent = PictureSearchRequest.parse(await read_given_fields(request))
        return await asyncio.to_thread(search, home, SearchRequest(**sent.model_dump(exclude={"image"})), sent.image)

    @router.post("/review/api/quarantined")
    async def withdrawn(request: Request) -> list[str]:
        """Returns which of an open page's pictures have been quarantined or erased since it loaded them."""
        shown = ShownMemes.parse(await read_json(request)).memes
        return sorted(set(shown) - await asyncio.to_thread(home.verdicts.viewable, shown))

    @router.get("/review/api/memes/{key}")
    def history(key: str) -> MemeHistory:
        return meme_history(home, key)

    @router.get("/review/api/memes/{key}/picture")
    async def picture(key: str) -> Response:
        return await picture_response(home, await asyncio.to_thread(home.memes.get, key))

    @router.get("/review/api/memes/{key}/why")
    async def why(key: str, scores: bool = False) -> ExplanationReply:
        meme = await asyncio.to_thread(home.memes.get, key)
        image = await asyncio.to_thread(picture_of, home, meme) if meme.picture else None
        found = await explain(Submission(image=image, text=meme.text_as_sent, caption=meme.caption_as_sent))
        return found if scores else ExplanationReply(precedents=found.precedents, uncompared=found.uncompared)

    @router.post("/review/api/try")
    async def try_a_meme(request: Request) -> ExplanationReply:
        return await explain(Submission.parse(await read_form_or_json(request)))

    async def explain(submission: Submission) -> ExplanationReply:
        verdict, explanation = await service.explain(submission)
        return ExplanationReply(verdict=verdict, **dict(explanation))

    return router
