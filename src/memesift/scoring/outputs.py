"""Writes verdicts as JSON Lines, CSV or Parquet, according to the file's suffix."""

import csv
import json
from collections.abc import Callable, Iterable
from itertools import cycle, islice
from pathlib import Path

from memesift.inputs.cells import as_cell
from memesift.inputs.places import Place, RemotePath
from memesift.schema.policy import HATE
from memesift.schema.submission import storable
from memesift.scoring.journal import Fields
from memesift.store.blobs import atomic_write

_COLUMNS = (
    "id",
    "score",
    "hateful",
    "decision",
    "source",
    "model_version",
    "warnings",
    "error",
    "text_source",
    "language",
)
_POLICY_FIELDS = ("score", "violates", "decision")
_ROW_GROUP = 2**15  # rows


def write_output(verdicts: Iterable[Fields], output: Place) -> None:
    """Writes the file atomically. `verdicts` may be iterated several times."""
    with output.uploaded() if isinstance(output, RemotePath) else atomic_write(output) as temporary:
        WRITERS[output.suffix.lower()](verdicts, temporary)


def _write_json_lines(verdicts: Iterable[Fields], path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        file.writelines(json.dumps(fields) + "\n" for fields in verdicts)


def _write_csv(verdicts: Iterable[Fields], path: Path) -> None:
    columns = _policy_columns(verdicts)
    with path.open("w", encoding="utf-8", newline="") as file:
        table = csv.DictWriter(file, [*_COLUMNS, *columns], extrasaction="ignore")
        table.writeheader()
        table.writerows({name: as_cell(value) for name, value in _flat(fields).items()} for fields in verdicts)


def _write_parquet(verdicts: Iterable[Fields], path: Path) -> None:
    import pyarrow as pa  # slow to import
    from pyarrow.parquet import ParquetWriter

    numbered = all(fields["id"] is None or _is_int64(fields["id"]) for fields in verdicts)
    text = pa.string()
    error = pa.struct({"code": text, "detail": text})
    types = (pa.int64() if numbered else text, pa.float64(), pa.bool_(), text, text, text, pa.list_(text), error)
    of_policies = zip(_policy_columns(verdicts), cycle((pa.float64(), pa.bool_(), text)))
    schema = pa.schema([*zip(_COLUMNS, (*types, text, text), strict=True), *of_policies])
    rows = (_typed(_flat(fields), numbered) for fields in verdicts)
    with path.open("wb") as file, ParquetWriter(file, schema) as table:
        while group := list(islice(rows, _ROW_GROUP)):
            table.write_table(pa.Table.from_pylist(group, schema))


def _policy_columns(verdicts: Iterable[Fields]) -> list[str]:
    """Returns the names of the policies' columns. With `hate` alone there are none, as the others say the same."""
    policies = next(([*fields["policies"]] for fields in verdicts if "policies" in fields), [])
    return [] if policies == [HATE] else [f"{name}.{field}" for name in policies for field in _POLICY_FIELDS]


def _flat(fields: Fields) -> Fields:
    policies = fields.get("policies", {})
    return fields | {f"{name}.{field}": policies[name][field] for name in policies for field in _POLICY_FIELDS}


def _is_int64(value: object) -> bool:
    return type(value) is int and -(2**63) <= value < 2**63


def _typed(fields: Fields, numbered: bool) -> Fields:
    if not numbered and fields["id"] is not None:
        fields = fields | {"id": str(fields["id"])}
    if error := fields.get("error"):  # it names the data file, whose name may not be valid UTF-8
        fields = fields | {"error": error | {"detail": storable(error["detail"])}}
    return fields


WRITERS: dict[str, Callable[[Iterable[Fields], Path], None]] = {
    ".jsonl": _write_json_lines,
    ".csv": _write_csv,
    ".parquet": _write_parquet,
}
