"""Ends every process when one fails, whatever the others are doing and on whichever machine."""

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

_EVERY = 0.5  # seconds
_WORKING, _DONE, _FAILED = range(3)


class Watch:
    """A thread that keeps telling the others how its process is. It needs a `team` that nothing else uses.

    The main thread may be in a collective that will never finish, where no exception can reach it. So the thread ends
    the process as a kill would, which training is made to survive.
    """

    def __init__(self, team: DistributedContext) -> None:
        self._team = team
        self._error: BaseException | None = None
        self._ended = threading.Event()
        self._thread = threading.Thread(target=self._keep, name="watch", daemon=True)
        self._thread.start()

    def end(self, error: BaseException | None = None) -> None:
        """Returns only if every process ends well."""
        self._error = error
        self._ended.set()
        self._thread.join()

    def _keep(self) -> None:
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
        if not self._ended.wait(_EVERY):
            return _WORKING
        return _DONE if self._error is None else _FAILED

    def _fail(self, culprit: int) -> NoReturn:
        own = self._explain() if self._team.rank == culprit else ""
        message = self._team.broadcast(own.encode(errors="backslashreplace"), culprit).decode()
        if os.environ["LOCAL_RANK"] == "0":  # once in each machine's log
            log.error("%s%s", f"In process {culprit}: " if culprit else "", message)
        with suppress(RuntimeError):
            self._team.wait()  # a launcher kills the rest as soon as one ends, which must not be before that line
        os._exit(1)

    def _explain(self) -> str:
        if isinstance(self._error, MemesiftError | OSError):
            return str(self._error)
        if isinstance(self._error, KeyboardInterrupt):
            return "Training was interrupted. The same command resumes."
        traceback.print_exception(self._error)
        return f"Training failed with a {type(self._error).__name__}. Its traceback is in that process's log."
