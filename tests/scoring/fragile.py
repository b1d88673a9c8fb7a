"""A job whose workers die on cue. It loads no PyTorch, so a worker is back in a second."""

import os
import signal
from pathlib import Path

from memesift.scoring.cluster.worker import JobModel


def die():
    os.kill(os.getpid(), signal.SIGKILL)


class Echo:
    terms = "fp32"

    def verdicts(self, reader, records):
        for record in records:
            if record.cells["text"] == "always":
                die()
            if record.cells["text"] == "once" and not (died := Path(reader.pictures, "died")).exists():
                died.touch()
                die()
            yield {"id": record.cells["id"]}


class EchoModel(JobModel):
    def _load(self):
        return Echo()
