"""Downloads a version's encoders before a worker loads it. In a worker, a download would be silent and time out."""

import asyncio
import os
import sys

from memesift.inputs.hub import find_copy
from memesift.schema.card import ModelCard
from memesift.schema.errors import ModelError
from memesift.schema.settings import Settings


def needs_download(card: ModelCard) -> bool:
    return not all(map(find_copy, card.downloads))


async def download_encoders(settings: Settings, version: str) -> None:
    """Downloads in a subprocess, which unlike a thread can be stopped. Its progress and errors go to our stderr."""
    command = [sys.executable, "-m", "memesift", "models", "fetch", version]
    environment = os.environ | settings.as_environment()
    process = await asyncio.create_subprocess_exec(*command, stdout=asyncio.subprocess.DEVNULL, env=environment)
    try:
        if await process.wait():
            raise ModelError("Its encoders could not be downloaded.")
    finally:
        if process.returncode is None:
            process.kill()
            await process.wait()
