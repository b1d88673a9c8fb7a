"""Splits a data file into records. Its format is told by its content."""

import logging
import re
from collections.abc import Iterator
from pathlib import Path

from bs4 import UnicodeDammit

from memesift.inputs.columns import Layout
from memesift.inputs.formats.objects import json_array_records, json_lines_records
from memesift.inputs.formats.separated import separated_records
from memesift.inputs.records import Record, Records
from memesift.schema.errors import BadInputError

log = logging.getLogger(__name__)

_ZIP, _PARQUET, _OLD_OFFICE = b"PK\x03\x04", b"PAR1", b"\xd0\xcf\x11\xe0"
_ARRAY_OF_OBJECTS = re.compile(r"\s*\[\s*[{\]]")  # and not a title such as "[Draft] May's memes"
_OBJECT = re.compile(r"\s*\{")


def read_records(path: Path, layout: Layout) -> Records:
    with path.open("rb") as file:
        start = file.peek()
        # Each of these two libraries takes long to import.
        if start.startswith(_ZIP):
            from memesift.inputs.formats.workbook import workbook_records

            return Records(workbook_records(path, file, layout))
        if start.startswith(_PARQUET):
            from memesift.inputs.formats.parquet import parquet_records

            return Records(parquet_records(path, file, layout))
        if start.startswith(_OLD_OFFICE):
            raise BadInputError(f"{path} is an old Excel file, or has a password. Save it as xlsx, with no password.")
        return Records(_text_records(path, _decode(path, file.read()), layout))


def _decode(path: Path, content: bytes) -> str:
    # In a fixed order, after any byte-order mark. A statistical guess takes some valid UTF-8 for Windows-1252.
    text = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"])
    if text.original_encoding and not text.original_encoding.startswith("utf"):
        log.warning("%s is not valid UTF-8, so it is read as %s.", path, text.original_encoding)
    return text.unicode_markup or ""


def _text_records(path: Path, text: str, layout: Layout) -> Iterator[Record]:
    suffix = path.suffix.lower()
    if not text or text.isspace():
        raise BadInputError(f"{path} is empty.")
    if _ARRAY_OF_OBJECTS.match(text) or (suffix == ".json" and not _OBJECT.match(text)):
        return json_array_records(path, text)
    if _OBJECT.match(text) or suffix in (".jsonl", ".ndjson"):
        return json_lines_records(path, _lines(text), layout)
    return separated_records(path, list(_lines(text)), layout)


def _lines(text: str) -> Iterator[str]:
    """Where lines end in LF, a bare CR is part of someone's text, and reads as a space."""
    end = "\n" if "\n" in text else "\r"
    for line in re.finditer(f"([^{end}]*){end}?", text):
        yield line[1].removesuffix("\r").replace("\r", " ") + "\n"
