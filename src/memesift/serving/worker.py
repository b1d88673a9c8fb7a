"""Loads a version into a TorchServe worker."""

import gc
import logging
import os
from pathlib import Path

import torch

from memesift.models.cache import MemoryCache
from memesift.models.devices import pick_device
from memesift.models.engine.heap import keep_releasing_freed_memory
from memesift.schema.settings import Settings
from memesift.scoring.scorer import Scorer
from memesift.serving.pipeline import Pipeline
from memesift.store.home import Home

log = logging.getLogger(__name__)

_STORE_PATIENCE = 5  # seconds that a verdict may be held up by a locked database
_FEATURES_IN_MEMORY = 2**26  # bytes: those of about 6,000 memes under `fusion`


def load(folder: Path, gpu: int | None) -> Pipeline:
    settings = Settings.load()
    if settings.threads:
        torch.set_num_threads(settings.threads)
    device = pick_device(settings.device)
    if device.type == "cuda" and gpu is not None:
        torch.cuda.set_device(device := torch.device("cuda", gpu))  # or pinning memory would wake the first GPU too
    # A stock TorchServe records only if it is told where: its archive may come from another home than the default.
    home = Home(settings, _STORE_PATIENCE) if os.environ.get("MEMESIFT_HOME") else None
    # Asking a bucket about every new meme would cost more than its rare hits save.
    cache = MemoryCache(home.features if home and not home.bucket else None, _FEATURES_IN_MEMORY)
    scorer = Scorer.from_folder(folder, settings, cache, device)  # its probes warm it up
    log.info("Version %s scores in %s on %s.", scorer.version, scorer.model.engine.precision, device)
    pipeline = Pipeline(scorer, settings, home)
    gc.collect()
    keep_releasing_freed_memory()
    if "TORCHSERVE_LOG" in os.environ:  # ours, which reads none of the lines that it logs for each request
        logging.getLogger().setLevel(logging.WARNING)
    return pipeline
