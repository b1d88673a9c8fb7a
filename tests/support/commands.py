"""Runs `memesift` in this process, which saves importing torch for every command."""

import gc
import json
from contextlib import redirect_stderr, redirect_stdout
from io import StringIO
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


def run(*arguments):
    if arguments[:2] == ("data", "move"):
        gc.collect()  # earlier commands' connections, which would have ended with their processes
    with redirect_stdout(StringIO()) as stdout, redirect_stderr(StringIO()) as stderr:
        try:
            main([str(argument) for argument in arguments])
        except SystemExit as stop:
            return Ran(stop.code, stdout.getvalue(), stderr.getvalue())
    raise AssertionError("A command always exits.")
