"""Downloads a version's encoders before a worker loads it. In a worker, a download would be silent and time out."""

import asyncio
import logging
import os
import sys
import time

from memesift.home import Home
from memesift.inputs.hub import find_copy
from memesift.schema.card import ModelCard
from memesift.schema.errors import MemesiftError, ModelError
from memesift.schema.policy import HATE
from memesift.schema.settings import Settings
from memesift.serving.runtime.load_backoff import LoadBackoff
from memesift.store.policy_changes import change_marker

log = logging.getLogger(__name__)


def needs_download(card: ModelCard) -> bool:
    return not all(map(find_copy, card.downloads))


async def download_encoders(settings: Settings, version: str, policy: str = HATE) -> None:
    """Downloads in a subprocess, which unlike a thread can be stopped. Its progress and errors go to our stderr."""
    command = [sys.executable, "-m", "memesift", "models", "fetch", version, f"--policy={policy}"]
    environment = os.environ | settings.as_environment()
    process = await asyncio.create_subprocess_exec(*command, stdout=asyncio.subprocess.DEVNULL, env=environment)
    try:
        if await process.wait():
            raise ModelError("Its encoders could not be downloaded.")
    finally:
        if process.returncode is None:
            process.kill()
            await process.wait()


class PolicyDownloads:
    """Downloads what the live versions of the policies other than `hate` need. A worker loads each once it is here."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._backoff = LoadBackoff()
        self._marker: object = None
        self._unchecked: list[ModelCard] = []

    async def fetch_missing(self) -> None:
        try:
            await asyncio.to_thread(self._follow_changes)
        except MemesiftError:  # the supervisor logs that the store cannot be read
            return
        for card in [*self._unchecked]:
            if not self._backoff.is_due(name := repr(card.downloads), time.monotonic()):
                continue
            try:
                if await asyncio.to_thread(needs_download, card):
                    await download_encoders(self._home.settings, card.version, card.policy)
                self._unchecked.remove(card)
            except (MemesiftError, OSError) as error:
                self._backoff.failed(name, time.monotonic())
                log.error("The policy %s cannot be loaded. %s", card.policy, error)

    def _follow_changes(self) -> None:
        if (marker := change_marker(self._home.engine)) != self._marker:
            names = [each.name for each in self._home.policies.enabled() if each.name != HATE]
            self._unchecked, self._marker = [self._home.versions.of(name).get().card for name in names], marker
