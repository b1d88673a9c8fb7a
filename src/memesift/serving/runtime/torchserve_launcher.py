"""Runs TorchServe for as long as the gateway holds this process's stdin open, however the gateway ends.

Run in a process group of its own, in TorchServe's scratch folder, with TorchServe's arguments.
"""

import os
import shutil
import signal
import sys
import threading
from pathlib import Path


def _exit_when_stdin_closes() -> None:
    sys.stdin.buffer.read()
    _kill_process_group()


def _kill_process_group() -> None:
    shutil.rmtree(Path.cwd(), ignore_errors=True)
    os.killpg(0, signal.SIGKILL)  # the JVM and its workers are in our process group


if __name__ == "__main__":
    from ts.model_server import start

    threading.Thread(target=_exit_when_stdin_closes, daemon=True).start()
    try:
        start()
    finally:
        _kill_process_group()
