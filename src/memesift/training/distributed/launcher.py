"""What a launcher tells the processes that it starts."""

import logging
import os

from memesift.schema.errors import BadInputError

log = logging.getLogger(__name__)


def is_launched() -> bool:
    return "RANK" in os.environ and "WORLD_SIZE" in os.environ


def refuse_launcher(command: str) -> None:
    """Each process would do all of the work, and they would compete for the home."""
    if is_launched() and os.environ["WORLD_SIZE"] != "1":
        raise BadInputError(
            f"`memesift {command}` runs in one process. Start it without torchrun or accelerate launch, "
            "which only `memesift train` can use."
        )


def warn_if_left_alone() -> None:
    """With fewer than two GPUs, accelerate names a meeting place for `--num_processes`, and then starts only one."""
    if "ACCELERATE_USE_CPU" in os.environ and "MASTER_PORT" in os.environ:
        log.warning("accelerate launch started only one process. For more, give it --multi_gpu, even on CPUs.")
