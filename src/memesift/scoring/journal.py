"""Keeps a file's verdicts so far on this machine, so that a run that was killed can resume."""

import fcntl
import hashlib
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import IO, Any, Self

from memesift.inputs.places import Place, RemotePath
from memesift.schema.errors import BadInputError

_FORMAT = 1

Fields = dict[str, Any]
"""A row of the output: a verdict under the row's id, or the id and an `error`."""


class Journal:
    """A file with one line that identifies the run, then one line of JSON for each row."""

    def __init__(self, file: IO[bytes], run: str) -> None:
        self.path = Path(file.name)
        self._file = file
        heading = f"{json.dumps({'format': _FORMAT, 'run': run})}\n".encode()
        file.seek(0)
        if file.readline() != heading:
            file.seek(0)
            file.truncate()
            file.write(heading)
        self.keep(None)

    def keep(self, limit: int | None) -> None:
        """Keeps at most `limit` rows, and drops any that a kill cut off or the disk never wrote."""
        self._file.seek(0)
        self.rows, size = 0, len(self._file.readline())
        for line in islice(self._file, limit):
            if not line.endswith(b"}\n") or b"\0" in line:
                break
            self.rows, size = self.rows + 1, size + len(line)
        self._file.truncate(size)
        self._file.seek(size)

    @classmethod
    @contextmanager
    def of(cls, output: Place, run: str, folder: Path) -> Iterator[Self]:
        """Opens and locks the journal: beside the output, or in `folder` for S3, whose objects cannot be appended to.

        A journal of another `run` is emptied. The journal is deleted when the block succeeds.
        """
        if isinstance(output, RemotePath):
            path = folder / f"{hashlib.sha256(str(output).encode()).hexdigest()[:16]}.journal"
        else:
            path = output.with_name(f".{output.name}.journal")
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a+b") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise BadInputError(f"Another command is writing {output}.") from None
            yield cls(file, run)
            path.unlink()

    def add(self, fields: Mapping[str, Any]) -> None:
        self._file.write(f"{json.dumps(fields)}\n".encode())
        self._file.flush()
        self.rows += 1

    def __iter__(self) -> Iterator[Fields]:
        self._file.seek(0)
        self._file.readline()
        return map(json.loads, self._file)
