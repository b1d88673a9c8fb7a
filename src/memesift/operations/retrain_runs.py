"""Lists retrain runs, marks those that were killed as failed, and stops a run that has been cancelled."""

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

from memesift.home import Home
from memesift.schema.errors import HomeError, StoreUnavailableError
from memesift.schema.policy import HATE
from memesift.schema.retrain import RetrainBusyError, RetrainRun
from memesift.store.retrain_runs import RetrainRuns

RUN_LOCK = "turn"
"""This lock is held from before a run's record is created until the run is finished.

It is not the lock that refuses a second retrain, as a reader who held that for a moment would refuse the first too.
"""
_CHECK_EVERY = 1  # seconds


@contextmanager
def only_retrain(home: Home) -> Iterator[None]:
    """Holds the lock that allows one retrain at a time in a home, or raises `RetrainBusyError`."""
    with ExitStack() as held:
        try:
            held.enter_context(home.lock("retrain", busy="busy"))
        except StoreUnavailableError:
            raise
        except HomeError:
            raise RetrainBusyError(home.retrain_runs.running_policy()) from None
        yield


def latest_runs(home: Home, count: int, policy: str = HATE) -> list[RetrainRun]:
    """Returns a policy's last `count` runs, oldest first."""
    runs = home.retrain_runs.of(policy)
    if any(run.is_running for run in runs.latest(1)):
        with suppress(HomeError), home.lock(RUN_LOCK, busy="A turn is running."):
            runs.fail_unfinished()
    return runs.latest(count)


@contextmanager
def watching(runs: RetrainRuns, number: int, stop: Callable[[], object]) -> Iterator[None]:
    """Calls `stop` from another thread if the run is cancelled, on any replica, while the block runs."""
    ended = threading.Event()

    def watch() -> None:
        while not ended.wait(_CHECK_EVERY):
            with suppress(StoreUnavailableError):
                if runs.get(number).cancelled_by:
                    stop()
                    return

    (watcher := threading.Thread(target=watch, name="cancellation", daemon=True)).start()
    try:
        yield
    finally:
        ended.set()
        watcher.join()
