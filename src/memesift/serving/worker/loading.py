"""Loads a version into a TorchServe worker."""

import gc
import logging
import os
from pathlib import Path
from typing import Any

import torch

from memesift.home import Home
from memesift.models.cache import MemoryCache
from memesift.models.devices import compute_fault, pick_device
from memesift.models.engine.heap import keep_releasing_freed_memory
from memesift.registry.archive import read_card
from memesift.schema.errors import ModelError
from memesift.schema.settings import Settings
from memesift.scoring.scorer import Scorer
from memesift.serving.wire import BatchReply
from memesift.serving.worker.pipeline import Pipeline
from memesift_client.replies import HATE, Refusal

log = logging.getLogger(__name__)

_STORE_TIMEOUT = 5  # seconds that a verdict may be held up by a locked database
_FEATURES_IN_MEMORY = 2**26  # bytes: those of about 6,000 memes under `fusion`


class _RestartingPipeline(Pipeline):
    """Ends the worker when its device can no longer compute, so that TorchServe starts another.

    After an error such as an illegal memory access, every CUDA call of the process fails. The gateway sends the
    batch again, as it does after any worker's death.
    """

    device: torch.device

    def run(self, *items: Any, **options: Any) -> BatchReply:
        reply = None
        try:
            reply = super().run(*items, **options)
            return reply
        finally:
            failed = reply is None or any(isinstance(each, Refusal) for each in reply.results)
            if failed and (fault := compute_fault(self.device)):
                log.error("This worker ends, because %s can no longer compute: %s.", self.device, fault)
                os._exit(1)  # an orderly exit would call into CUDA again


def load(folder: Path, gpu: int | None) -> Pipeline:
    if (card := read_card(folder)).policy != HATE:
        raise ModelError(
            f"Version {card.version} belongs to the policy {card.policy}, and a verdict's `score` is about hate. "
            "Load a version of hate. With MEMESIFT_HOME set, it also scores every other policy that is enabled there."
        )
    settings = Settings.load()
    device = pick_device(settings.device)
    if settings.threads:
        torch.set_num_threads(settings.threads)
    if device.type == "cuda" and gpu is not None:
        torch.cuda.set_device(device := torch.device("cuda", gpu))  # or pinning memory would wake the first GPU too
    # A stock TorchServe records only if it is told where: its archive may come from another home than the default.
    home = Home(settings, _STORE_TIMEOUT) if os.environ.get("MEMESIFT_HOME") else None
    # Asking a bucket about every new meme would cost more than its rare hits save.
    cache = MemoryCache(home.features if home and not home.bucket else None, _FEATURES_IN_MEMORY)
    scorer = Scorer.from_folder(folder, settings, cache, device)  # its probes warm it up
    log.info("Version %s scores in %s on %s.", scorer.version, scorer.model.engine.precision, device)
    pipeline = _RestartingPipeline(scorer, settings, home, cache)
    pipeline.device = device
    gc.collect()
    keep_releasing_freed_memory()
    if "TORCHSERVE_LOG" in os.environ:  # the gateway started this TorchServe, and needs no log line for each request
        logging.getLogger().setLevel(logging.WARNING)
    return pipeline
