"""A table, header first, as the bytes of each kind of data file."""

import csv
import io
import json
from zipfile import ZipFile

import openpyxl
import pyarrow as pa
from pyarrow import parquet as pq


def objects(table):
    header, *rows = table
    return [dict(zip(header, row, strict=True)) for row in rows]


def separated(table, separator=","):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(table)
    return text.getvalue().encode()


def json_lines(table):
    return "\n".join(json.dumps(each, ensure_ascii=False) for each in objects(table)).encode()


def json_array(table):
    return json.dumps(objects(table), indent=2, ensure_ascii=False).encode()


def workbook(table):
    book = openpyxl.Workbook()
    for row in table:
        book.active.append(row)
    return book


def saved(book, *replacements):
    """Each replacement is made in the file's XML, for what other programs write and openpyxl does not."""
    book.save(plain := io.BytesIO())
    with ZipFile(plain) as source, ZipFile(edited := io.BytesIO(), "w") as target:
        parts = {name: source.read(name).decode() for name in source.namelist()}
        for old, new in replacements:
            [name] = [name for name in parts if old in parts[name]]
            parts[name] = parts[name].replace(old, new)
        for name, part in parts.items():
            target.writestr(name, part)
    return edited.getvalue()


def xlsx(table):
    book = workbook(table)
    for cell in (cell for row in book.active for cell in row if isinstance(cell.value, str)):
        cell.data_type = "s"  # even if it starts with =
    return saved(book)


def parquet(table):
    return arrow(pa.Table.from_pylist(objects(table)))


def arrow(table):
    pq.write_table(table, file := io.BytesIO())
    return file.getvalue()


WRITERS = {
    "data.csv": separated,
    "data.tsv": lambda table: separated(table, "\t"),
    "data.jsonl": json_lines,
    "data.json": json_array,
    "data.xlsx": xlsx,
    "data.parquet": parquet,
}
