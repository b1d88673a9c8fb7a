"""Keeps a retrain from giving itself the idle priority, at which it would wait for all the other tests to finish."""

import os


def keep_priority(folder, monkeypatch):
    """Applies to each Python process that starts from now on, until the file that this returns is deleted."""
    (site := folder / "site").mkdir()
    (file := site / "sitecustomize.py").write_text("import os\nos.nice = lambda _: 0\nvars(os).pop('SCHED_IDLE', 0)\n")
    monkeypatch.setenv("PYTHONPATH", str(site), prepend=os.pathsep)
    return file
