"""Splits a JSON Lines, CSV or TSV file into records, each with its line number."""

import csv
import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import charset_normalizer

from memesift.inputs.columns import USUAL_NAMES, Layout, plain
from memesift.schema.errors import BadInputError

_SEPARATORS = ",\t;|"
_HEADER_WITHIN = 20  # lines


@dataclass(frozen=True)
class Record:
    line: int
    cells: dict[str, object] = field(default_factory=dict)
    fault: str | None = None


def read_records(path: Path, layout: Layout) -> list[Record]:
    text = charset_normalizer.from_path(path, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=100).best()
    if text is None or "\0" in str(text)[:200]:
        raise BadInputError(f"{path} is not a text file. Save it as JSON Lines, CSV or TSV, in UTF-8.")
    lines = _lines(str(text))
    opening = next((line.lstrip() for line in lines if line.strip()), "")
    if not opening:
        raise BadInputError(f"{path} is empty.")
    if opening.startswith("[") and path.suffix.lower() in (".json", ".jsonl"):
        raise BadInputError(f"{path} is a JSON array. Save it as JSON Lines, one object a line.")
    if opening.startswith("{") or path.suffix.lower() in (".jsonl", ".ndjson"):
        return [_json_record(number, line) for number, line in enumerate(lines, 1) if line.strip()]
    return list(_table_records(path, lines, layout))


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
        # A reader for each record, so that a stray quote spoils one line and not all that follow it.
        reader = csv.reader((lines[at] for at in range(index, len(lines))), delimiter=separator, strict=True)
        try:
            cells = next(reader)
        except csv.Error as error:
            index += 1
            yield Record(index, fault=f"The row's quotes do not pair up, or a cell is too long ({error}).")
            continue
        number, index = index + 1, index + reader.line_num
        if not "".join(cells).strip():
            continue
        if len(cells) < named or "".join(cells[len(header) :]).strip():
            yield Record(number, fault=f"The row has {len(cells)} cells, but the header has {len(header)}.")
        else:
            yield Record(number, dict(zip(header, cells, strict=False)))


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
    if best:
        return best
    raise BadInputError(
        f"{path} has no header with a text or picture column. Name the columns {', '.join(USUAL_NAMES)}, "
        "or say which is which with --column text=NAME and --column img=NAME."
    )
