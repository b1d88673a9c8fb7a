"""Sends a reviewer the views of a picture that a model scores."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from fastapi import Response

from memesift.home import Home
from memesift.inputs.pictures import decode_picture, render_for_viewer
from memesift.operations.reviews import picture_of
from memesift.schema.errors import QuarantinedError
from memesift.schema.meme import Meme

_HEADERS = {"Content-Security-Policy": "default-src 'none'; sandbox"}
_encoder_pool = ThreadPoolExecutor(2)  # a page asks for many at once, and the largest decodes to 200 MB


async def picture_response(home: Home, meme: Meme) -> Response:
    return await _views_of(lambda: picture_of(home, meme))


async def upload_response(home: Home, image: bytes) -> Response:
    """Shows a file that is not stored. It is refused if it is past a new post's limits, or is in quarantine."""

    def checked() -> bytes:
        if home.quarantines.pictures().matches(Meme(decode_picture(image), "", "")):
            raise QuarantinedError
        return image

    return await _views_of(checked)


async def _views_of(read: Callable[[], bytes]) -> Response:
    """Re-encodes the picture from its pixels, so that no other part of an untrusted file reaches a browser."""
    encoding = asyncio.get_running_loop().run_in_executor(_encoder_pool, lambda: render_for_viewer(read()))
    image, media_type = await encoding
    return Response(image, headers=_HEADERS, media_type=media_type)
