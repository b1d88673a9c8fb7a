"""Reads the environment variables that torchrun and `accelerate launch` set."""

import logging
import os

from memesift.schema.errors import BadInputError

log = logging.getLogger(__name__)


def is_launched() -> bool:
    return "RANK" in os.environ and "WORLD_SIZE" in os.environ


def refuse_launcher(command: str) -> None:
    """Raises an error under several processes, as each would do all of the work and compete for the home."""
    if is_launched() and os.environ["WORLD_SIZE"] != "1":
        raise BadInputError(
            f"`memesift {command}` runs in one process. Start it without torchrun or accelerate launch, "
            "which only `memesift train` can use."
        )


def warn_if_single_process() -> None:
    """Warns if accelerate ignored `--num_processes`, as it does with fewer than two GPUs."""
    if "ACCELERATE_USE_CPU" in os.environ and "MASTER_PORT" in os.environ:
        log.warning("accelerate launch started only one process. For more, give it --multi_gpu, even on CPUs.")
