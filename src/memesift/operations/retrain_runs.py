"""Lists retrain runs, and marks those that were killed as failed."""

from contextlib import suppress

from memesift.home import Home
from memesift.schema.errors import HomeError
from memesift.schema.policy import HATE
from memesift.schema.retrain import RetrainRun

RUN_LOCK = "turn"
"""This lock is held from before a run's record is created until the run is finished.

It is not the lock that refuses a second retrain, as a reader who held that for a moment would refuse the first too.
"""


def latest_runs(home: Home, count: int, policy: str = HATE) -> list[RetrainRun]:
    """Returns a policy's last `count` runs, oldest first. One that has neither a `turn` nor an `error` is running."""
    runs = home.retrain_runs.of(policy)
    if any(run.is_running for run in runs.latest(1)):
        with suppress(HomeError), home.lock(RUN_LOCK, busy="A turn is running."):
            runs.fail_unfinished()
    return runs.latest(count)
