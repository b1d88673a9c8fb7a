"""Signing in to the console. A key is traded for a cookie, so that the page's scripts keep no secret."""

import asyncio
import logging

from fastapi import APIRouter, Request, Response

from memesift.schema.console import Visitor
from memesift.schema.errors import ForbiddenError, MemesiftError, UnauthenticatedError
from memesift.serving.auth import callers
from memesift.serving.auth.browsers import check_origin, cookie_name, csrf_token
from memesift.serving.auth.key_cache import KeyCache
from memesift.store.keys import SESSION_LIFE, Keys

log = logging.getLogger(__name__)


def create_router(keys: Keys, keyring: KeyCache) -> APIRouter:
    router = APIRouter(include_in_schema=False)

    @router.get("/review/api/session")
    async def visitor() -> Visitor:
        if caller := callers.current():
            token = caller.session and csrf_token(caller.session)
            return Visitor(name=caller.key.name, role=caller.key.role, csrf_token=token)
        return Visitor()

    @router.post("/review/api/session", status_code=204)
    async def sign_in(request: Request, response: Response) -> None:
        caller = callers.current()
        if caller is None or caller.session:  # or else a session could renew itself for ever
            raise ForbiddenError("Signing in takes a key.")
        secret = await asyncio.to_thread(keys.sign_in, caller.key)
        await keyring.catch_up()
        # The page's own origin knows of TLS that a proxy has ended.
        secure = request.scope["scheme"] == "https" or request.headers.get("origin", "").startswith("https:")
        life = int(SESSION_LIFE.total_seconds())
        response.set_cookie(cookie_name(request), secret, life, secure=secure, httponly=True, samesite="strict")

    @router.delete("/review/api/session", status_code=204)
    async def sign_out(request: Request, response: Response) -> None:
        """Takes no role, rate or token, and drops the cookie even if the database is down, so it always works."""
        check_origin(request)
        try:
            if (caller := await keyring.identify(None, request.cookies.get(cookie_name(request)))) and caller.session:
                await asyncio.to_thread(keys.sign_out, caller.session)
                await keyring.catch_up()
        except UnauthenticatedError:
            pass  # it has ended already
        except MemesiftError as error:
            log.warning("A browser has signed out, but its session stays stored until it expires. %s", error)
        response.delete_cookie(cookie_name(request))

    return router
