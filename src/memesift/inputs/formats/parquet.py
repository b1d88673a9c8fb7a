"""Reads Parquet a few rows at a time, with the pictures and class names that Hugging Face data sets keep in it."""

import json
from collections.abc import Iterator, Mapping
from decimal import Decimal
from typing import IO, Any

import pyarrow as pa
from pyarrow.parquet import ParquetFile

from memesift.inputs.columns import Layout
from memesift.inputs.formats.annotations import flattened
from memesift.inputs.formats.header import check_distinct
from memesift.inputs.places import Place
from memesift.inputs.records import Record
from memesift.schema.errors import BadInputError

_AT_ONCE = 64  # rows
_BUFFER = 1 << 20  # bytes; with none, a column is read a whole row group at a time


def parquet_records(path: Place, file: IO[bytes], layout: Layout) -> Iterator[Record]:
    rows = enumerate((flattened(cells, layout) for cells in _rows(path, file, layout)), 1)
    return (_record(number, cells, layout.find_columns(cells)) for number, cells in rows)


def _rows(path: Place, file: IO[bytes], layout: Layout) -> Iterator[dict[str, Any]]:
    try:
        table = ParquetFile(file, buffer_size=_BUFFER, pre_buffer=False)
        names, classes = table.schema_arrow.names, _class_names(table.schema_arrow.metadata or {})
        check_distinct(path, names, layout)
        for batch in table.iter_batches(_AT_ONCE, use_threads=False):
            columns = [_values(column, classes.get(name)) for name, column in zip(names, batch.columns, strict=True)]
            yield from (dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True))
    except (pa.ArrowException, OSError, ValueError, OverflowError) as error:
        raise BadInputError(f"{path} cannot be read as Parquet, and may be cut off: {error}") from None


def _class_names(metadata: Mapping[bytes, bytes]) -> dict[str, dict[int, str]]:
    """Returns each column's class names by number. Numbers alone mislead: in alphabetical order, `hateful` is 0."""
    match json.loads(metadata.get(b"huggingface", b"{}")):
        case {"info": {"features": dict(features)}}:
            return {name: classes for name, feature in features.items() if (classes := _classes_of(feature))}
    return {}


def _classes_of(feature: object) -> dict[int, str] | None:
    match feature:
        case {"_type": "ClassLabel", "names": list(names)}:
            return dict(enumerate(names))
        case {"feature": inner} | [inner]:  # a list of votes
            return _classes_of(inner)
    return None


def _class_of(value: Any, classes: Mapping[int, str]) -> object:
    return [_class_of(each, classes) for each in value] if isinstance(value, list) else classes.get(value)


def _values(column: pa.Array, classes: Mapping[int, str] | None) -> list[Any]:
    if pa.types.is_temporal(column.type):  # Python's times have no nanoseconds
        column = column.cast(pa.string())
    values: list[Any] = column.to_pylist()
    return [_class_of(value, classes) for value in values] if classes else values


def _record(number: int, cells: dict[str, Any], roles: Mapping[str, str]) -> Record:
    picture = None
    if "img" in roles:
        cells[roles["img"]], picture = _name_and_picture(cells[roles["img"]])
    for name in roles.values():
        if isinstance(cells[name], bytes):  # some writers do not mark their strings as such
            cells[name] = cells[name].decode(errors="replace")
    plain = {name: _as_in_json(cell) for name, cell in cells.items()}
    if picture == b"":
        return Record(number, plain, "The picture is an empty file.")
    return Record(number, plain, picture=(lambda: picture) if picture else None)


def _name_and_picture(cell: object) -> tuple[object, bytes | None]:
    match cell:
        case bytes():
            return None, cell
        case {"bytes": bytes() | None as picture, "path": name}:
            return name, picture
    return cell, None


def _as_in_json(cell: object) -> object:
    match cell:
        case bytes() | None:
            return None
        case str() | int() | float():
            return None if cell != cell else cell  # pandas' NaN for a missing value
        case Decimal() if cell == int(cell):
            return int(cell)
        case list() | tuple():
            return [_as_in_json(each) for each in cell]
        case dict():
            return {name: _as_in_json(each) for name, each in cell.items()}
    return str(cell)
