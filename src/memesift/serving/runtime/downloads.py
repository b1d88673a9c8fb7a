"""Fetches a version's encoders before a worker needs them: there, a download would be unseen and would time out."""

import asyncio
import os
import sys

from memesift.inputs.hub import find_copy
from memesift.schema.card import ModelCard
from memesift.schema.errors import ModelError
from memesift.schema.settings import Settings


def lacks_encoders(card: ModelCard) -> bool:
    return not all(map(find_copy, card.downloads))


async def download_encoders(settings: Settings, version: str) -> None:
    """In a process, which unlike a thread can be stopped. Its progress and its error go to our stderr."""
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
