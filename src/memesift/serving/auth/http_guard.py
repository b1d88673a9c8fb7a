"""Stands before every HTTP route, and refuses a request before its body is read."""

import asyncio
import logging
from collections.abc import Callable

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from memesift.schema import limits
from memesift.schema.errors import MemesiftError, TooLargeError, TooSlowError
from memesift.serving.auth import browsers, callers
from memesift.serving.auth.context import AccessContext
from memesift.serving.auth.roles import Need, needed_for_route
from memesift.serving.gateway.request_log import logged
from memesift.serving.http.errors import problem_response

log = logging.getLogger(__name__)

_METRICS = "/metrics"
_ON_EVERY_REPLY = [
    (b"x-content-type-options", b"nosniff"),
    (b"x-frame-options", b"DENY"),
    (b"cross-origin-resource-policy", b"same-origin"),
]


class HttpGuard:
    def __init__(self, app: ASGIApp, access: AccessContext) -> None:
        self._app = app
        self._access = access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        request, need = Request(scope), needed_for_route(scope["method"], scope["path"])
        routine = need == "nothing" or scope["path"] == _METRICS
        with logged("http", request.headers.get("x-request-id"), routine) as line, self._access.room.lent() as take:

            async def reply(message: Message) -> None:
                if message["type"] == "http.response.start":
                    line.status = message["status"]
                    message["headers"] = [*message["headers"], *_ON_EVERY_REPLY, (b"x-request-id", line.id.encode())]
                    MutableHeaders(scope=message).setdefault("cache-control", "private, no-store")
                await send(message)

            try:
                await self._admit(request, need)
                await self._app(scope, self._metered(receive, take), reply)
            except Exception as error:
                if isinstance(error, MemesiftError):  # a route's own have been answered and counted by now
                    self._access.metrics.count_request("http", error.code, line.started)
                else:
                    log.exception("A request failed.")
                if line.status is None:
                    await problem_response(request, error)(scope, receive, reply)
            # The route's pattern, and never the path or the query, which hold what the caller wrote.
            line.route = f"{request.method} {getattr(scope.get('route'), 'path', '-')}"
            line.code = scope.get("memesift.code")
        return None

    async def _admit(self, request: Request, need: Need) -> None:
        keyring = self._access.keyring
        callers.act_as(None)
        if not keyring.required:
            browsers.check_host(request, self._access.settings.host)
            if not (need == "nothing" and browsers.follows_a_link(request)):
                browsers.check_origin(request)
        elif need != "nothing":
            authorization = request.headers.get("authorization")
            session = None if authorization else request.cookies.get(browsers.cookie_name(request))
            callers.act_as(await keyring.identify(authorization, session))
            if session:
                browsers.check_origin(request)
                browsers.check_csrf_token(request, session)
            callers.require(need, "A route that /docs does not list" if need == "admin" else "This route")
            if request.scope["path"] != _METRICS:  # they matter most when a key is over its limit
                callers.count_request()
        declared = int(request.headers.get("content-length", 0))
        _check_size(declared)
        self._access.room.check(declared)

    def _metered(self, receive: Receive, take: Callable[[int], None]) -> Receive:
        """Room is taken as the bytes come, or else a few callers could hold it all by promising much."""
        seconds, size, whole = self._access.settings.body_timeout, 0, False
        deadline = asyncio.get_running_loop().time() + seconds

        async def metered() -> Message:
            nonlocal size, whole
            if whole:  # what is awaited now is the caller's hanging up
                return await receive()
            try:
                async with asyncio.timeout_at(deadline):
                    message = await receive()
            except TimeoutError:
                raise TooSlowError(f"The request did not arrive within {seconds} s.") from None
            chunk, whole = len(message.get("body", b"")), not message.get("more_body")
            _check_size(size := size + chunk)
            take(chunk)
            return message

        return metered


def _check_size(size: int) -> None:
    if size > limits.REQUEST_BYTES:
        raise TooLargeError(f"The request is larger than {limits.REQUEST_BYTES // limits.MEGABYTE} MB.")
