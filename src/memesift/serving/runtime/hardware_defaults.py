"""Chooses the defaults for the settings whose best value depends on the machine."""

import logging
import shutil
import subprocess
import sys
from functools import cache

import joblib  # type: ignore[import-untyped]

from memesift.schema import limits
from memesift.schema.settings import Settings

log = logging.getLogger(__name__)

_COUNT_GPUS = """
import torch
if torch.cuda.device_count():
    torch.cuda.init()
print(torch.cuda.device_count())
"""
_COUNT_TIMEOUT = 120  # seconds


def with_hardware_defaults(settings: Settings) -> Settings:
    """Returns the settings with `workers`, `batch_size` and `threads` filled in, unless the operator set them."""
    gpus = count_gpus(settings.device)
    best = {"workers": gpus, "batch_size": limits.BATCH_ITEMS} if gpus else {}
    settings = settings.model_copy(update={name: best[name] for name in best.keys() - settings.model_fields_set})
    cores = joblib.cpu_count()  # it obeys the CPU affinity and a container's CPU limit
    return settings.model_copy(update={"threads": settings.threads or max(cores // settings.workers, 1)})


@cache
def count_gpus(device: str) -> int:
    """Returns how many GPUs the workers can use. A child process asks PyTorch, which the gateway never imports."""
    if device == "cpu" or not shutil.which("nvidia-smi"):
        return 0
    command = [sys.executable, "-P", "-c", _COUNT_GPUS]
    try:
        return int(subprocess.run(command, capture_output=True, check=True, timeout=_COUNT_TIMEOUT).stdout.split()[-1])
    except (subprocess.CalledProcessError, subprocess.TimeoutExpired) as error:
        cause = (error.stderr or b"It does not answer.").decode(errors="replace").strip().rpartition("\n")[2]
        log.warning("PyTorch cannot use this machine's GPU. Run `memesift doctor`. %s", cause)
        return 0
