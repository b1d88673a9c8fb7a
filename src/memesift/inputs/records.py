"""The records of a data file, in a form that does not depend on its format."""

import hashlib
import marshal
import os
import struct
import tempfile
import weakref
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial

_PLAIN_MARSHAL = 2  # later versions encode equal values differently, which would change the digest
_SIZES = struct.Struct("QQ")  # of a record's fields, and of its picture


@dataclass(frozen=True)
class Record:
    line: int
    """The record's line in a text file, row in a sheet, or position in a JSON array or Parquet file, from 1."""
    cells: dict[str, object] = field(default_factory=dict)
    """The values are of JSON's types only."""
    fault: str | None = None
    picture: Callable[[], bytes] | None = None
    """Reads a picture that the data file itself holds."""

    def loaded(self) -> "Record":
        """Returns the record with its picture in memory, so that it can be sent to another process."""
        return replace(self, picture=partial(bytes, self.picture())) if self.picture else self


class Records:
    """Stores records in a temporary file, so that memory does not grow with their number."""

    def __init__(self, records: Iterable[Record]) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._count, content = 0, hashlib.sha256()
        for record in records:
            fields = marshal.dumps((record.line, record.cells, record.fault), _PLAIN_MARSHAL)
            picture = record.picture() if record.picture else b""
            packed = _SIZES.pack(len(fields), len(picture)) + fields + picture
            self._file.write(packed)
            content.update(packed)
            self._count += 1
        self._file.flush()
        self.digest = content.hexdigest()

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Record]:
        at = 0
        for _ in range(self._count):
            size, picture_size = _SIZES.unpack(self._read(at, _SIZES.size))
            line, cells, fault = marshal.loads(self._read(at + _SIZES.size, size))
            at += _SIZES.size + size
            yield Record(line, cells, fault, partial(self._read, at, picture_size) if picture_size else None)
            at += picture_size

    def _read(self, at: int, size: int) -> bytes:
        return os.pread(self._file.fileno(), size, at)
