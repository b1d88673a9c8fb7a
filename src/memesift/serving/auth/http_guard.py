"""Checks the key, role and limits of every HTTP request, and refuses a request before its body is read."""

import asyncio
import logging
from collections.abc import Callable

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from memesift.schema import limits
from memesift.schema.errors import MemesiftError, RequestTimeoutError, TooLargeError
from memesift.serving.auth import browsers, callers
from memesift.serving.auth.context import AccessContext
from memesift.serving.auth.roles import RequiredRole, role_for_route
from memesift.serving.gateway.request_log import log_request
from memesift.serving.http.errors import problem_response

log = logging.getLogger(__name__)

_METRICS = "/metrics"
_SECURITY_HEADERS = [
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
        request, role = Request(scope), role_for_route(scope["method"], scope["path"])
        routine = role == "nothing" or scope["path"] == _METRICS
        with (
            log_request("http", request.headers.get("x-request-id"), routine) as entry,
            self._access.memory.reservation() as reserve,
        ):

            async def send_with_headers(message: Message) -> None:
                if message["type"] == "http.response.start":
                    entry.status = message["status"]
                    message["headers"] = [*message["headers"], *_SECURITY_HEADERS, (b"x-request-id", entry.id.encode())]
                    MutableHeaders(scope=message).setdefault("cache-control", "private, no-store")
                await send(message)

            try:
                await self._admit(request, role)
                await self._app(scope, self._limit_body(receive, reserve), send_with_headers)
            except Exception as error:
                if isinstance(
                    error, MemesiftError
                ):  # from the guard: a route's errors are already answered and counted
                    self._access.metrics.count_request("http", error.code, entry.started)
                else:
                    log.exception("A request failed.")
                if entry.status is None:
                    await problem_response(request, error)(scope, receive, send_with_headers)
            # Log the route's pattern, because the path and the query hold the caller's data.
            entry.route = f"{request.method} {getattr(scope.get('route'), 'path', '-')}"
            entry.code = scope.get("memesift.code")
        return None

    async def _admit(self, request: Request, role: RequiredRole) -> None:
        key_cache = self._access.key_cache
        callers.set_current(None)
        if not key_cache.required:
            browsers.check_host(request, self._access.settings.host)
            if not (role == "nothing" and browsers.is_page_navigation(request)):
                browsers.check_origin(request)
        elif role != "nothing":
            authorization = request.headers.get("authorization")
            session = None if authorization else request.cookies.get(browsers.cookie_name(request))
            callers.set_current(await key_cache.identify(authorization, session))
            if session:
                browsers.check_origin(request)
                browsers.check_csrf_token(request, session)
            callers.require(role, "A route that /docs does not list" if role == "admin" else "This route")
            if request.scope["path"] != _METRICS:  # metrics matter most when a key is over its limit
                await callers.count_request()
        declared = int(request.headers.get("content-length", 0))
        _check_size(declared)
        self._access.memory.check(declared)

    def _limit_body(self, receive: Receive, reserve: Callable[[int], None]) -> Receive:
        """Wraps `receive` to limit the body's size and time.

        Memory is reserved as the bytes arrive. Otherwise a few callers could hold all of it by declaring large bodies.
        """
        seconds, size, is_complete = self._access.settings.body_timeout, 0, False
        deadline = asyncio.get_running_loop().time() + seconds

        async def limited_receive() -> Message:
            nonlocal size, is_complete
            if is_complete:  # this only waits for the caller to disconnect
                return await receive()
            try:
                async with asyncio.timeout_at(deadline):
                    message = await receive()
            except TimeoutError:
                raise RequestTimeoutError(f"The request did not arrive within {seconds} s.") from None
            chunk, is_complete = len(message.get("body", b"")), not message.get("more_body")
            _check_size(size := size + chunk)
            reserve(chunk)
            return message

        return limited_receive


def _check_size(size: int) -> None:
    if size > limits.REQUEST_BYTES:
        raise TooLargeError(f"The request is larger than {limits.REQUEST_BYTES // limits.MEGABYTE} MB.")
