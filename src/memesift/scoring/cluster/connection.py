"""Connects to a Dask scheduler, or starts a cluster on this machine."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import dask
from dask.system import CPU_COUNT
from distributed import Client, LocalCluster
from distributed.comm.addressing import get_address_host_port

from memesift.schema.errors import BadInputError

_LOOPBACK = "127.0.0.1"
_CORES_PER_WORKER = 4
_LOCAL_CONFIG = {
    "distributed.scheduler.allowed-failures": 1,  # each death costs the time to load the model
    "distributed.worker.profile.enabled": False,  # it samples stacks for the dashboard
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
}
_CONFIG = {
    "distributed.admin.large-graph-warning-threshold": "1TB",  # a task carries the pictures of a Parquet file
    "distributed.admin.low-level-log-length": 10,  # messages that are kept, rows and all
}


@contextmanager
def connected(scheduler: str | None, workers: int | None) -> Iterator[Client]:
    _set_log_level(logging.WARNING)
    with ExitStack() as stack:
        stack.callback(_set_log_level, logging.WARNING)
        stack.enter_context(dask.config.set(_CONFIG if scheduler else _CONFIG | _LOCAL_CONFIG))
        address = scheduler or stack.enter_context(_local_cluster(workers or max(CPU_COUNT // _CORES_PER_WORKER, 1)))
        try:
            if scheduler:
                get_address_host_port(scheduler)  # a client that is given a malformed address hangs as it closes
            client = Client(address, set_as_default=False)
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            raise BadInputError(
                f"The Dask scheduler at {scheduler or _LOOPBACK} cannot be reached: {str(error).rstrip('.')}. "
                "Give its address as tcp://HOST:PORT, or leave --scheduler out to start a cluster here."
            ) from None
        stack.enter_context(client)
        stack.callback(_set_log_level, logging.CRITICAL)  # closing warns of each worker that is slow to exit
        yield client


def _set_log_level(level: int) -> None:
    for name in ("distributed", "distributed.client"):  # Dask gives each a level of its own
        logging.getLogger(name).setLevel(level)


def _local_cluster(workers: int) -> LocalCluster:
    return LocalCluster(
        host=_LOOPBACK,
        n_workers=workers,
        threads_per_worker=max(CPU_COUNT // workers, 1),
        processes=True,
        memory_limit=0,  # a worker near its limit pauses until memory is freed, and the model's never is
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": f"{_LOOPBACK}:0"},  # or its empty HTTP server would take port 8787
        silence_logs=logging.CRITICAL,
    )
