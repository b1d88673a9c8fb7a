"""Finds the other processes that the launcher started."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

import torch
import torch.distributed as dist
from torch.distributed.rendezvous import rendezvous

from memesift.schema.errors import BadInputError
from memesift.training.distributed.context import DistributedContext
from memesift.training.distributed.watchdog import Watch

_PATIENCE = timedelta(minutes=10)
"""For the others to start, to give a sign of life, and to bring their gradients."""
_FOR_WORK = timedelta(days=20)
"""For a process that is alive and busy. It is as good as no limit, and still fits in 32 bits of milliseconds."""


@contextmanager
def joined() -> Iterator[DistributedContext]:
    """An exception in any process's block ends them all with status 1, and is logged."""
    os.environ.setdefault("LOCAL_RANK", "0")
    try:
        _meet()
        watched, team = _team(_PATIENCE), _team(_FOR_WORK)
    except (RuntimeError, ValueError) as error:
        reason = str(error).strip().partition("\n")[0]
        raise BadInputError(f"The processes of this training cannot meet. See the others' logs. {reason}") from error
    if not team.leads:
        logging.getLogger("memesift").setLevel(logging.WARNING)
        os.environ["TTY_COMPATIBLE"] = "0"  # for Rich, whose bars would draw over the first process's
    watch = Watch(watched)
    try:
        yield team
    except BaseException as error:
        watch.end(error)
        raise
    watch.end()
    dist.destroy_process_group()


def _meet() -> None:
    """Makes the default group, which is Accelerate's, for gradients."""
    store, rank, size = next(rendezvous("env://", timeout=_PATIENCE))
    # After a restart, torchrun's store still holds the addresses of the processes that have ended.
    attempt = os.environ.get("TORCHELASTIC_RESTART_COUNT", "0")
    store = dist.PrefixStore(f"attempt-{attempt}", store)  # type: ignore[attr-defined]
    backend = "cpu:gloo,cuda:nccl" if torch.cuda.is_available() else "gloo"  # NCCL starts only when it is first used
    dist.init_process_group(backend, timeout=_PATIENCE, store=store, rank=rank, world_size=size)


def _team(timeout: timedelta) -> DistributedContext:
    group = dist.new_group(backend="gloo", timeout=timeout)
    assert isinstance(group, dist.ProcessGroup)  # it is not, for a process that is left out
    return DistributedContext(dist.get_rank(), dist.get_world_size(), group)
