"""Retrains at a fixed interval. Each run is a separate `memesift retrain` process, so its memory is freed."""

import logging
import os
import re
import subprocess
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from typing import IO

from apscheduler.schedulers.background import BackgroundScheduler

from memesift.schema.settings import Settings

log = logging.getLogger(__name__)

_LOWEST_PRIORITY = 19
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400}
_PART = r"(\d{1,6}(?:\.\d+)?)\s*([smhd])\s*"


def lower_priority() -> None:
    """Gives this process the lowest CPU priority, so that the service comes first. Later threads inherit it."""
    os.nice(_LOWEST_PRIORITY)
    if hasattr(os, "SCHED_IDLE"):
        with suppress(OSError):  # some sandboxes lack it
            os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))


def parse_interval(text: str) -> float:
    """Returns the seconds in an interval such as `6h`, `1.5d` or `1h30m`."""
    spelling = text.strip().lower()
    seconds = sum(float(number) * _SECONDS[unit] for number, unit in re.findall(_PART, spelling))
    if not re.fullmatch(f"(?:{_PART})+", spelling) or not 0 < seconds <= 366 * _SECONDS["d"]:
        raise ValueError(f"{text!r} is not an interval of up to a year. Write it like 90s, 30m, 6h or 1d.")
    return seconds


def start_retrain(settings: Settings, arguments: Sequence[str], output: IO[str] | None) -> subprocess.Popen[bytes]:
    command = [sys.executable, "-m", "memesift", "retrain", *arguments]
    return subprocess.Popen(command, stdout=output, env=os.environ | settings.as_environment())


@contextmanager
def retraining(
    seconds: float, settings: Settings, arguments: Sequence[str] = (), output: IO[str] | None = None
) -> Iterator[None]:
    """Retrains now and then every `seconds`, never twice at once. Leaving the block ends the run in progress."""
    running: list[subprocess.Popen[bytes]] = []
    starting, stopped = threading.Lock(), threading.Event()

    def retrain() -> None:
        with starting:
            if stopped.is_set():
                return
            process = start_retrain(settings, arguments, output)
            running[:] = [process]
        if process.wait() and not stopped.is_set():
            log.error("This turn of retraining failed. The next will still run.")

    logging.getLogger("apscheduler").setLevel(logging.ERROR)  # it warns of each run that it skips
    scheduler = BackgroundScheduler(timezone=UTC)
    scheduler.add_job(retrain, "interval", seconds=seconds, next_run_time=datetime.now(UTC), misfire_grace_time=None)
    scheduler.start()
    try:
        yield
    finally:
        with starting:
            stopped.set()
        for process in running:
            process.terminate()
        scheduler.shutdown()
