"""Sends a stored picture to a reviewer."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

from fastapi import Response

from memesift.home import Home
from memesift.inputs.pictures import render_for_viewer
from memesift.operations.reviews import picture_of
from memesift.schema.meme import Meme

_HEADERS = {"Content-Security-Policy": "default-src 'none'; sandbox"}
_encoder_pool = ThreadPoolExecutor(2)  # a page asks for many at once, and the largest decodes to 200 MB


async def picture_response(home: Home, meme: Meme) -> Response:
    """Re-encodes the picture from its pixels, so that no other part of an untrusted file reaches a browser."""
    encoding = asyncio.get_running_loop().run_in_executor(
        _encoder_pool, lambda: render_for_viewer(picture_of(home, meme))
    )
    image, media_type = await encoding
    return Response(image, headers=_HEADERS, media_type=media_type)
