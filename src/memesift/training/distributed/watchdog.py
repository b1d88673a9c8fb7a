"""Ends every process when one fails. A launcher does so only on its own machine, and does not log the cause."""

import logging
import os
import threading
import traceback
from contextlib import suppress
from typing import NoReturn

import numpy as np

from memesift.schema.errors import MemesiftError
from memesift.training.distributed.context import DistributedContext

log = logging.getLogger(__name__)

_HEARTBEAT = 0.5  # seconds
_WORKING, _DONE, _FAILED = range(3)


class Watchdog:
    """A thread that exchanges heartbeats with the other processes. It needs a process group of its own.

    The main thread may be in a collective that will never finish, where no exception can reach it. So the thread ends
    the process with `os._exit`. Training can resume after that, as after a kill.
    """

    def __init__(self, distributed: DistributedContext) -> None:
        self._team = distributed
        self._error: BaseException | None = None
        self._ended = threading.Event()
        self._thread = threading.Thread(target=self._run, name="watch", daemon=True)
        self._thread.start()

    def end(self, error: BaseException | None = None) -> None:
        """Waits for the other processes to finish. If any failed, this process exits instead of returning."""
        self._error = error
        self._ended.set()
        self._thread.join()

    def _run(self) -> None:
        states = np.full(self._team.size, float(_WORKING))
        try:
            while not (states == _DONE).all():
                states = self._team.sum(self._state() * (np.arange(self._team.size) == self._team.rank))
                if _FAILED in states:
                    self._fail(int(states.argmax()))
        except RuntimeError:  # gloo's, for a connection that is closed or silent
            log.error("Another process of this training has ended, or does not answer. The same command resumes.")
            os._exit(1)

    def _state(self) -> int:
        if not self._ended.wait(_HEARTBEAT):
            return _WORKING
        return _DONE if self._error is None else _FAILED

    def _fail(self, failed_rank: int) -> NoReturn:
        own = self._explain() if self._team.rank == failed_rank else ""
        message = self._team.broadcast(own.encode(errors="backslashreplace"), failed_rank).decode()
        if os.environ["LOCAL_RANK"] == "0":  # once in each machine's log
            log.error("%s%s", f"In process {failed_rank}: " if failed_rank else "", message)
        with suppress(RuntimeError):
            self._team.wait()  # a launcher kills the rest when one exits, so all wait until the error is logged
        os._exit(1)

    def _explain(self) -> str:
        if isinstance(self._error, MemesiftError | OSError):
            return str(self._error)
        if isinstance(self._error, KeyboardInterrupt):
            return "Training was interrupted. The same command resumes."
        traceback.print_exception(self._error)
        return f"Training failed with a {type(self._error).__name__}. Its traceback is in that process's log."
