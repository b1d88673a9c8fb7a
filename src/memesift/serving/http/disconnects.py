"""Work is dropped when its caller hangs up, which uvicorn does not do."""

import asyncio
from collections.abc import Awaitable
from typing import TypeVar

from starlette.requests import Request

from memesift.schema.errors import MemesiftError

T = TypeVar("T")


class _HungUpError(MemesiftError):
    status, code = 400, "cancelled"


async def while_connected(request: Request, work: Awaitable[T]) -> T:
    """The body must have been read."""
    working, hung_up = asyncio.ensure_future(work), asyncio.ensure_future(request.receive())
    try:
        await asyncio.wait([working, hung_up], return_when=asyncio.FIRST_COMPLETED)
        if not working.done():
            raise _HungUpError("The caller closed the connection.")
        return working.result()
    finally:
        working.cancel()
        hung_up.cancel()
