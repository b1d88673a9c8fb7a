"""Splits a data file into records. The format is detected from the content."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import IO

from memesift.inputs.columns import Layout
from memesift.inputs.formats.lines import as_text, lines, pieces
from memesift.inputs.formats.objects import json_array_records, json_lines_records
from memesift.inputs.formats.separated import separated_records
from memesift.inputs.places import Place, opened
from memesift.inputs.records import Record, Records
from memesift.schema.errors import BadInputError

_ZIP, _PARQUET, _OLD_OFFICE = b"PK\x03\x04", b"PAR1", b"\xd0\xcf\x11\xe0"
_ARRAY_OF_OBJECTS = re.compile(r"\s*\[\s*[{\]]")  # and not a title such as "[Draft] May's memes"
_OBJECT = re.compile(r"\s*\{")


def read_records(path: Place, layout: Layout) -> Records:
    with opened(path) as file:
        start = file.read(4)
        file.seek(0)
        # Each of these two libraries takes long to import.
        if start == _ZIP:
            from memesift.inputs.formats.workbook import workbook_records

            return Records(workbook_records(path, file, layout))
        if start == _PARQUET:
            from memesift.inputs.formats.parquet import parquet_records

            return Records(parquet_records(path, file, layout))
        if start == _OLD_OFFICE:
            raise BadInputError(f"{path} is an old Excel file, or has a password. Save it as xlsx, with no password.")
        with as_text(path, file) as text:
            return Records(_text_records(path, text, layout))


def _text_records(path: Place, text: IO[str], layout: Layout) -> Iterator[Record]:
    suffix, start = path.suffix.lower(), "".join(islice(filter(str.strip, pieces(text)), 2))
    text.seek(0)
    if not start:
        raise BadInputError(f"{path} is empty.")
    if _ARRAY_OF_OBJECTS.match(start) or (suffix == ".json" and not _OBJECT.match(start)):
        return json_array_records(path, text.read(), layout)
    if _OBJECT.match(start) or suffix in (".jsonl", ".ndjson"):
        return json_lines_records(path, lines(text), layout)
    return separated_records(path, lines(text), layout)
