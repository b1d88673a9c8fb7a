"""Reads tables whose cells are separated by commas, tabs, semicolons or bars."""

import csv
from collections.abc import Iterator
from copy import copy
from itertools import chain, islice, tee

from memesift.inputs.cells import from_exact_row
from memesift.inputs.columns import Layout
from memesift.inputs.formats.header import HEADER_WITHIN, check_distinct, find_header, no_header
from memesift.inputs.places import Place
from memesift.inputs.records import Record
from memesift.schema.errors import BadInputError

_SEPARATORS = ",\t;|"


def separated_records(path: Place, lines: Iterator[str], layout: Layout) -> Iterator[Record]:
    [lines] = tee(lines, 1)  # a copy of a tee looks ahead, and buffers only the lines that it is ahead by
    header = find_header(_header_candidates(copy(lines)), layout)
    if header is None and any("\0" in line for line in islice(lines, HEADER_WITHIN)):
        raise BadInputError(f"{path} is not a text file in UTF-8, xlsx or Parquet. Unpack it, or save it as one.")
    if header is None:
        raise no_header(path)
    check_distinct(path, header.names, layout)
    (index, separator), width = header.position, len(header.names)
    named = max(count for count, name in enumerate(header.names, 1) if name.strip())
    spaced = next(islice(lines, index, None)).count(f"{separator} ") == width - 1 > 0  # as in: 1, "one, two", 0
    numbered = enumerate(lines, index + 2)
    for number, line in numbered:
        try:
            cells, length = _split_record(line, lines, separator, width, spaced)
        except csv.Error as error:
            yield Record(number, fault=f"The row's quotes do not pair up, or a cell is too long ({error}).")
            continue
        for _ in range(length - 1):
            next(numbered)
        if not "".join(cells).strip():
            continue
        if len(cells) < named or "".join(cells[width:]).strip():
            yield Record(number, fault=f"The row has {len(cells)} cells, but the header has {width}.")
        elif not header.is_repeated_by(cells):
            yield Record(number, from_exact_row(dict(zip(header.names, cells, strict=False))))


def _header_candidates(lines: Iterator[str]) -> Iterator[tuple[tuple[int, str], list[str]]]:
    """Yields the first lines, each split by every possible separator."""
    filled = ((index, line) for index, line in enumerate(lines) if line.strip(f"{_SEPARATORS} \n"))
    for index, line in islice(filled, HEADER_WITHIN):
        if len(line) <= csv.field_size_limit():
            for separator in _SEPARATORS:
                yield (index, separator), next(csv.reader([line], delimiter=separator, skipinitialspace=True))


def _split_record(first: str, rest: Iterator[str], separator: str, width: int, spaced: bool) -> tuple[list[str], int]:
    """Returns the cells of the record that starts at `first`, and its number of lines. `rest` is not advanced."""
    # A reader for each record, so that a stray quote spoils one line and not all that follow it.
    reader = csv.reader(chain([first], copy(rest)), delimiter=separator, skipinitialspace=spaced, strict=True)
    # Many TSV writers never quote, so there a quote that does not close, or closes rows later, is part of the text.
    unquoted = first.removesuffix("\n").split("\t")
    may_be_unquoted = separator == "\t" and len(unquoted) == width > 1
    try:
        cells = next(reader)
    except csv.Error:
        if may_be_unquoted:
            return unquoted, 1
        raise
    following = islice(copy(rest), reader.line_num - 1)
    if may_be_unquoted and any(line.count("\t") == width - 1 for line in following):
        return unquoted, 1
    return cells, reader.line_num
