"""Cancels a request's work when its caller disconnects, which uvicorn does not do."""

import asyncio
from collections.abc import Awaitable
from typing import TypeVar

from starlette.requests import Request

from memesift.schema.errors import MemesiftError

T = TypeVar("T")


class _DisconnectedError(MemesiftError):
    status, code = 400, "cancelled"


async def cancel_on_disconnect(request: Request, work: Awaitable[T]) -> T:
    """Awaits `work`, and cancels it if the caller disconnects first. The body must already have been read."""
    working, disconnected = asyncio.ensure_future(work), asyncio.ensure_future(request.receive())
    try:
        await asyncio.wait([working, disconnected], return_when=asyncio.FIRST_COMPLETED)
        if not working.done():
            raise _DisconnectedError("The caller closed the connection.")
        return working.result()
    finally:
        working.cancel()
        disconnected.cancel()
