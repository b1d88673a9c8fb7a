"""Makes what many tests start from, such as a trained home, only once."""

import gc
import os
from contextlib import contextmanager
from functools import wraps
from pathlib import Path

import pytest
from filelock import FileLock


def once_per_run(build):
    """Lets parallel workers share a fixture that returns a path. Tests must not change what is at that path."""

    @wraps(build)
    def fixture(tmp_path_factory, **others):
        own = tmp_path_factory.getbasetemp()
        record = (own.parent if "PYTEST_XDIST_WORKER" in os.environ else own) / f"{build.__name__}.path"
        with FileLock(record.with_suffix(".lock")):
            if not record.exists():
                path = build(tmp_path_factory, **others)
                gc.collect()  # closes SQLite connections, which could otherwise change a home while it is copied
                record.write_text(str(path))
        return Path(record.read_text())

    return fixture


@contextmanager
def working_in(home, starter="none"):
    """Sets the home and the starter, for a fixture that outlasts one test."""
    with pytest.MonkeyPatch.context() as patch:
        for name, value in {"HOME": home, "DEVICE": "cpu", "STARTER": starter}.items():
            patch.setenv(f"MEMESIFT_{name}", str(value))
        yield
