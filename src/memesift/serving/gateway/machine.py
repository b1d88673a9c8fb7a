"""The settings whose best value depends on the machine. The gateway has no PyTorch to ask."""

import os
import subprocess
from itertools import takewhile

from memesift.schema import limits
from memesift.schema.settings import Settings


def sized_for_this_machine(settings: Settings) -> Settings:
    """What the operator has set stays as it is."""
    gpus = 0 if settings.device == "cpu" else _count_gpus()
    best = {"workers": gpus, "batch_size": limits.BATCH_ITEMS} if gpus else {}
    settings = settings.model_copy(update={name: best[name] for name in best.keys() - settings.model_fields_set})
    return settings.model_copy(update={"threads": settings.threads or max(_count_cores() // settings.workers, 1)})


def _count_gpus() -> int:
    try:
        listing = subprocess.run(["nvidia-smi", "--list-gpus"], capture_output=True, text=True, check=True, timeout=30)
    except (OSError, subprocess.SubprocessError):
        return 0
    present = sum(line.startswith("GPU ") for line in listing.stdout.splitlines())
    if (visible := os.environ.get("CUDA_VISIBLE_DEVICES")) is None:
        return present
    return min(present, len(list(takewhile(lambda name: name.strip() not in ("", "-1"), visible.split(",")))))


def _count_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
