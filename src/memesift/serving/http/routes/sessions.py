"""The routes that sign in to and out of the console. A cookie replaces the key, so that scripts hold no secret."""

import asyncio
import logging

from fastapi import APIRouter, Request, Response

from memesift.schema.console import ConsoleUser
from memesift.schema.errors import ForbiddenError, MemesiftError, UnauthenticatedError
from memesift.serving.auth import callers
from memesift.serving.auth.browsers import check_origin, cookie_name, csrf_token
from memesift.serving.auth.key_cache import KeyCache
from memesift.store.keys import SESSION_LIFE, Keys

log = logging.getLogger(__name__)


def create_router(keys: Keys, key_cache: KeyCache) -> APIRouter:
    router = APIRouter(include_in_schema=False)

    @router.get("/review/api/session")
    async def visitor() -> ConsoleUser:
        if caller := callers.current():
            token = caller.session and csrf_token(caller.session)
            return ConsoleUser(name=caller.key.name, role=caller.key.role, csrf_token=token)
        return ConsoleUser()

    @router.post("/review/api/session", status_code=204)
    async def sign_in(request: Request, response: Response) -> None:
        caller = callers.current()
        if caller is None or caller.session:  # or else a session could renew itself for ever
            raise ForbiddenError("Signing in takes a key.")
        secret = await asyncio.to_thread(keys.sign_in, caller.key)
        await key_cache.refresh()
        # If a proxy terminates TLS, only the `Origin` header shows that the page uses HTTPS.
        secure = request.scope["scheme"] == "https" or request.headers.get("origin", "").startswith("https:")
        life = int(SESSION_LIFE.total_seconds())
        response.set_cookie(cookie_name(request), secret, life, secure=secure, httponly=True, samesite="strict")

    @router.delete("/review/api/session", status_code=204)
    async def sign_out(request: Request, response: Response) -> None:
        """Needs no role, rate limit or CSRF token, and deletes the cookie even if the database is down."""
        check_origin(request)
        try:
            if (caller := await key_cache.identify(None, request.cookies.get(cookie_name(request)))) and caller.session:
                await asyncio.to_thread(keys.sign_out, caller.session)
                await key_cache.refresh()
        except UnauthenticatedError:
            pass  # the session has already ended
        except MemesiftError as error:
            log.warning("A browser has signed out, but its session stays stored until it expires. %s", error)
        response.delete_cookie(cookie_name(request))

    return router
