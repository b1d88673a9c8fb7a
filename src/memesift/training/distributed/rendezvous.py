"""Connects to the other processes that the launcher started."""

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
from memesift.training.distributed.watchdog import Watchdog

_TIMEOUT = timedelta(minutes=10)
"""How long the others may take to start, to send a heartbeat, and to send their gradients."""
_WORK_TIMEOUT = timedelta(days=20)
"""How long a process that is alive may stay busy. It is in effect no limit, and fits in 32 bits of milliseconds."""


@contextmanager
def joined() -> Iterator[DistributedContext]:
    """Joins the process group. An exception in any process's block is logged, and ends them all with status 1."""
    os.environ.setdefault("LOCAL_RANK", "0")
    try:
        _init_default_group()
        heartbeats, distributed = _new_context(_TIMEOUT), _new_context(_WORK_TIMEOUT)
    except (RuntimeError, ValueError) as error:
        reason = str(error).strip().partition("\n")[0]
        raise BadInputError(f"The processes of this training cannot meet. See the others' logs. {reason}") from error
    if not distributed.is_leader:
        logging.getLogger("memesift").setLevel(logging.WARNING)
        os.environ["TTY_COMPATIBLE"] = "0"  # for Rich, whose bars would draw over the first process's
    watchdog = Watchdog(heartbeats)
    try:
        yield distributed
    except BaseException as error:
        watchdog.end(error)
        raise
    watchdog.end()
    dist.destroy_process_group()


def _init_default_group() -> None:
    """Makes the default group, which Accelerate uses for gradients. Accelerate's own setup fails after a restart."""
    store, rank, size = next(rendezvous("env://", timeout=_TIMEOUT))
    # After a restart, torchrun's store still holds the addresses of the processes that have ended.
    attempt = os.environ.get("TORCHELASTIC_RESTART_COUNT", "0")
    store = dist.PrefixStore(f"attempt-{attempt}", store)  # type: ignore[attr-defined]
    backend = "cpu:gloo,cuda:nccl" if torch.cuda.is_available() else "gloo"  # NCCL starts only when it is first used
    dist.init_process_group(backend, timeout=_TIMEOUT, store=store, rank=rank, world_size=size)


def _new_context(timeout: timedelta) -> DistributedContext:
    group = dist.new_group(backend="gloo", timeout=timeout)
    assert isinstance(group, dist.ProcessGroup)  # only a process outside the group gets something else
    return DistributedContext(dist.get_rank(), dist.get_world_size(), group)
