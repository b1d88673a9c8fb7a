"""A stored picture, as a reviewer is sent it."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

from fastapi import Response

from memesift.home import Home
from memesift.inputs.pictures import for_a_viewer
from memesift.operations.reviews import picture_of
from memesift.schema.meme import Meme

_HEADERS = {"Content-Security-Policy": "default-src 'none'; sandbox"}
_coders = ThreadPoolExecutor(2)  # a page asks for many at once, and the largest decodes to 200 MB


async def picture_response(home: Home, meme: Meme) -> Response:
    """Made anew from its pixels, so that nothing else of a stranger's file reaches a browser."""
    coding = asyncio.get_running_loop().run_in_executor(_coders, lambda: for_a_viewer(picture_of(home, meme)))
    image, media_type = await coding
    return Response(image, headers=_HEADERS, media_type=media_type)
