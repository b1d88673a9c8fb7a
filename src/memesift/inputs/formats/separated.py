"""CSV, TSV and their kin."""

import csv
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from memesift.inputs.cells import from_exact_row
from memesift.inputs.columns import Layout
from memesift.inputs.formats.header import HEADER_WITHIN, check_distinct, find_header, no_header
from memesift.inputs.records import Record
from memesift.schema.errors import BadInputError

_SEPARATORS = ",\t;|"


def separated_records(path: Path, lines: list[str], layout: Layout) -> Iterator[Record]:
    header = find_header(_readings(lines), layout)
    if header is None and any("\0" in line for line in lines[:HEADER_WITHIN]):
        raise BadInputError(f"{path} is not a text file in UTF-8, xlsx or Parquet. Unpack it, or save it as one.")
    if header is None:
        raise no_header(path)
    check_distinct(path, header.names, layout)
    (index, separator), width = header.place, len(header.names)
    named = max(count for count, name in enumerate(header.names, 1) if name.strip())
    spaced = lines[index].count(f"{separator} ") == width - 1 > 0  # as in: 1, "one, two", 0
    index += 1
    while index < len(lines):
        try:
            cells, length = _split_record(lines, index, separator, width, spaced)
        except csv.Error as error:
            index += 1
            yield Record(index, fault=f"The row's quotes do not pair up, or a cell is too long ({error}).")
            continue
        number, index = index + 1, index + length
        if not "".join(cells).strip():
            continue
        if len(cells) < named or "".join(cells[width:]).strip():
            yield Record(number, fault=f"The row has {len(cells)} cells, but the header has {width}.")
        elif not header.is_repeated_by(cells):
            yield Record(number, from_exact_row(dict(zip(header.names, cells, strict=False))))


def _readings(lines: list[str]) -> Iterator[tuple[tuple[int, str], list[str]]]:
    """The first lines, each as every separator would split it."""
    filled = ((index, line) for index, line in enumerate(lines) if line.strip(f"{_SEPARATORS} \n"))
    for index, line in islice(filled, HEADER_WITHIN):
        if len(line) <= csv.field_size_limit():
            for separator in _SEPARATORS:
                yield (index, separator), next(csv.reader([line], delimiter=separator, skipinitialspace=True))


def _split_record(lines: list[str], index: int, separator: str, width: int, spaced: bool) -> tuple[list[str], int]:
    """The cells of the record that starts at `index`, and how many lines it takes."""
    # A reader for each record, so that a stray quote spoils one line and not all that follow it.
    onwards = (lines[at] for at in range(index, len(lines)))
    reader = csv.reader(onwards, delimiter=separator, skipinitialspace=spaced, strict=True)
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
