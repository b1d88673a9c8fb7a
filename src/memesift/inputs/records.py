"""Splits a JSON Lines, CSV or TSV file into records, each with its line number."""

import csv
import hashlib
import json
import logging
import marshal
import os
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from bs4 import UnicodeDammit

from memesift.inputs.cells import from_exact_row
from memesift.inputs.columns import USUAL_NAMES, Layout, plain
from memesift.schema.errors import BadInputError

log = logging.getLogger(__name__)

_SEPARATORS = ",\t;|"
_HEADER_WITHIN = 20  # lines
_SURELY_A_HEADER = 3  # columns that it names
_PLAIN_MARSHAL = 2  # later versions write equal values differently, by what else refers to them
_SIZE_BYTES = 8


@dataclass(frozen=True)
class Record:
    line: int
    cells: dict[str, object] = field(default_factory=dict)
    fault: str | None = None


class Records:
    """They wait in a temporary file, so that memory does not grow with their number."""

    def __init__(self, records: Iterable[Record]) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._count, content = 0, hashlib.sha256()
        for record in records:
            packed = marshal.dumps((record.line, record.cells, record.fault), _PLAIN_MARSHAL)
            self._file.write(len(packed).to_bytes(_SIZE_BYTES) + packed)
            content.update(packed)
            self._count += 1
        self._file.flush()
        self.digest = content.hexdigest()

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Record]:
        at = 0
        for _ in range(self._count):
            size = int.from_bytes(os.pread(self._file.fileno(), _SIZE_BYTES, at))
            yield Record(*marshal.loads(os.pread(self._file.fileno(), size, at + _SIZE_BYTES)))
            at += _SIZE_BYTES + size


def read_records(path: Path, layout: Layout) -> Records:
    # In a fixed order, after any byte-order mark. A statistical guess takes some valid UTF-8 for Windows-1252.
    text = UnicodeDammit(path.read_bytes(), user_encodings=["utf-8", "windows-1252"])
    if text.original_encoding and not text.original_encoding.startswith("utf"):
        log.warning("%s is not valid UTF-8, so it is read as %s.", path, text.original_encoding)
    lines = _lines(text.unicode_markup or "")
    opening = next((line.lstrip() for line in lines if line.strip()), "")
    if not opening:
        raise BadInputError(f"{path} is empty.")
    if opening.startswith("[") and path.suffix.lower() in (".json", ".jsonl"):
        raise BadInputError(f"{path} is a JSON array. Save it as JSON Lines, one object a line.")
    if opening.startswith("{") or path.suffix.lower() in (".jsonl", ".ndjson"):
        return Records(_json_record(number, line) for number, line in enumerate(lines, 1) if line.strip())
    return Records(_table_records(path, lines, layout))


def _lines(text: str) -> list[str]:
    """Where lines end in LF, a bare CR is part of someone's text, and reads as a space."""
    end = "\n" if "\n" in text else "\r"
    return [line.removesuffix("\r").replace("\r", " ") + "\n" for line in text.split(end)]


def _json_record(number: int, line: str) -> Record:
    try:
        cells = json.loads(line, strict=False)
    except (ValueError, RecursionError) as error:
        return Record(number, fault=f"The line is not valid JSON: {getattr(error, 'msg', error)}.")
    return Record(number, cells) if isinstance(cells, dict) else Record(number, fault="The line is not a JSON object.")


def _table_records(path: Path, lines: list[str], layout: Layout) -> Iterator[Record]:
    header_index, separator, header = _find_header(path, lines, layout)
    for name in layout.find_columns(header).values():
        if [plain(other) for other in header].count(plain(name)) > 1:
            raise BadInputError(f"{path} has more than one column named {name!r}. Rename or remove the others.")
    named = max(index for index, name in enumerate(header, 1) if name.strip())
    index = header_index + 1
    while index < len(lines):
        try:
            cells, length = _split_record(lines, index, separator, len(header))
        except csv.Error as error:
            index += 1
            yield Record(index, fault=f"The row's quotes do not pair up, or a cell is too long ({error}).")
            continue
        number, index = index + 1, index + length
        if not "".join(cells).strip():
            continue
        if len(cells) < named or "".join(cells[len(header) :]).strip():
            yield Record(number, fault=f"The row has {len(cells)} cells, but the header has {len(header)}.")
        else:
            yield Record(number, from_exact_row(dict(zip(header, cells, strict=False))))


def _split_record(lines: list[str], index: int, separator: str, width: int) -> tuple[list[str], int]:
    """The cells of the record that starts at `index`, and how many lines it takes."""
    # A reader for each record, so that a stray quote spoils one line and not all that follow it.
    reader = csv.reader((lines[at] for at in range(index, len(lines))), delimiter=separator, strict=True)
    # Many TSV writers never quote, so there a quote that does not close, or closes rows later, is part of the text.
    unquoted = lines[index].removesuffix("\n").split("\t")
    may_be_unquoted = separator == "\t" and len(unquoted) == width > 1
    try:
        cells = next(reader)
    except csv.Error:
        if may_be_unquoted:
            return unquoted, 1
        raise
    following = lines[index + 1 : index + reader.line_num]
    if may_be_unquoted and any(line.count("\t") == width - 1 for line in following):
        return unquoted, 1
    return cells, reader.line_num


def _find_header(path: Path, lines: list[str], layout: Layout) -> tuple[int, str, list[str]]:
    """The line and separator that name the most columns, a text or picture among them. Of equals, the first."""
    best, most = None, 0
    for index, line in enumerate(lines[:_HEADER_WITHIN]):
        if len(line) > csv.field_size_limit():
            continue
        for separator in _SEPARATORS:
            names = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
            roles = layout.find_columns(names).keys()
            if roles & {"img", "text"} and len(roles) > most:
                best, most = (index, separator, names), len(roles)
        if most >= _SURELY_A_HEADER:  # a line of someone's text, further down, must not take its place
            break
    if best:
        return best
    if "\0" in "".join(lines[:_HEADER_WITHIN]):
        raise BadInputError(f"{path} is not a text file. Save it as JSON Lines, CSV or TSV, in UTF-8.")
    raise BadInputError(
        f"{path} has no header with a text or picture column. Name the columns {', '.join(USUAL_NAMES)}, "
        "or say which is which with --column text=NAME and --column img=NAME."
    )
