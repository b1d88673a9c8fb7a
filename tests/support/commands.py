"""Runs `memesift` in this process, which saves importing torch for every command."""

import gc
import json
import os
import signal
import sys
from contextlib import redirect_stderr, redirect_stdout
from io import StringIO
from itertools import count
from typing import NamedTuple

from memesift.cli.app import main
from tests.support import memes


class Ran(NamedTuple):
    code: int
    stdout: str
    stderr: str

    def ok(self):
        assert self.code == 0, self.stderr
        return self.stdout

    def json(self):
        return json.loads(self.ok())


def import_labels(path, seeds, *flags, **more):
    return run("data", "import", memes.write_set(path, seeds, **more), *flags, "--json").json()


def killed_at(owner, name, *arguments, call=1):
    """Runs a command in a forked process, which is killed at the given call of a function of a module or class."""
    gc.collect()  # a child must not inherit an open SQLite connection
    if (child := os.fork()) == 0:
        function, calls = getattr(owner, name), count(1)

        def fatal(*values, **named):
            if next(calls) == call:
                os.kill(os.getpid(), signal.SIGKILL)
            return function(*values, **named)

        try:
            if torch := sys.modules.get("torch"):
                torch.set_num_threads(1)  # or it would wait for OpenMP threads that only the parent has
            setattr(owner, name, fatal)
            run(*arguments)
        finally:
            os._exit(0)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -signal.SIGKILL


def run(*arguments):
    if arguments[:2] == ("data", "move"):
        gc.collect()  # earlier commands' connections, which would have ended with their processes
    with redirect_stdout(StringIO()) as stdout, redirect_stderr(StringIO()) as stderr:
        try:
            main([str(argument) for argument in arguments])
        except SystemExit as stop:
            return Ran(stop.code, stdout.getvalue(), stderr.getvalue())
    raise AssertionError("A command always exits.")
