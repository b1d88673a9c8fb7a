"""Inserts many rows in one statement.

PostgreSQL gets them as one JSON value. That takes one round trip and one plan, and far less of Python's time than a
parameter for each value does.
"""

from collections.abc import Mapping, Sequence
from functools import cache
from operator import itemgetter
from typing import Any, Literal

from pydantic_core import to_json
from sqlalchemy import Connection, LargeBinary, String, Table, Text, bindparam, cast, column, func, select
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.types import JSON

from memesift.store.database import is_embedded

Rows = Sequence[Mapping[str, object]]
_OnConflict = Literal["fail", "skip", "add"]


def insert_rows(connection: Connection, table: Table, rows: Rows, returning: Sequence[str] = ()) -> Sequence[Any]:
    """Inserts rows that all have the same columns. Returns the columns `returning` of each, in any order."""
    return _insert(connection, table, rows, "fail", tuple(returning))


def insert_new_rows(connection: Connection, table: Table, rows: Rows) -> set[tuple[Any, ...]]:
    """Inserts the rows whose primary keys are not taken, and returns those keys.

    It inserts them in the order of their keys, so that two transactions cannot each wait for a row of the other.
    """
    key = tuple(table.primary_key.columns.keys())
    return set(map(tuple, _insert(connection, table, sorted(rows, key=itemgetter(*key)), "skip", key)))


def add_to_rows(connection: Connection, table: Table, rows: Rows) -> None:
    """Inserts rows of counters. Where a primary key is taken, it adds to the other columns of that row instead."""
    _insert(connection, table, rows, "add", ())


def _insert(
    connection: Connection, table: Table, rows: Rows, on_conflict: _OnConflict, returning: tuple[str, ...]
) -> Sequence[Any]:
    if not rows:
        return []
    statement = _statement(is_embedded(connection), table, tuple(rows[0]), on_conflict, returning)
    result = connection.execute(statement, rows if is_embedded(connection) else {"rows": _as_json(rows)})
    return result.all() if returning else []


@cache
def _statement(
    embedded: bool, table: Table, names: tuple[str, ...], on_conflict: _OnConflict, returning: tuple[str, ...]
) -> Any:
    statement: Any = sqlite.insert(table) if embedded else _insert_from_json(table, names)
    if on_conflict == "skip":
        statement = statement.on_conflict_do_nothing()
    elif on_conflict == "add":
        sums = {each.name: each + statement.excluded[each.name] for each in table.c if not each.primary_key}
        statement = statement.on_conflict_do_update(index_elements=table.primary_key, set_=sums)
    return statement.returning(*table.c[returning]) if returning else statement


def _insert_from_json(table: Table, names: tuple[str, ...]) -> postgresql.Insert:
    binary = {name for name in names if isinstance(table.c[name].type, LargeBinary)}
    # A cast to VARCHAR(n) would cut a longer text short, where an insert refuses it.
    as_text = binary | {name for name in names if isinstance(table.c[name].type, String)}
    typed = (column(name, Text if name in as_text else table.c[name].type) for name in names)
    rows = func.json_to_recordset(cast(bindparam("rows", type_=Text), JSON))
    records = rows.table_valued(*typed).render_derived(with_types=True)
    values = (func.decode(records.c[name], "hex") if name in binary else records.c[name] for name in names)
    return postgresql.insert(table).from_select(names, select(*values))


def _as_json(rows: Rows) -> str:
    """Replaces NUL, which PostgreSQL refuses, as `postgres` does in an ordinary parameter."""
    parts = to_json(rows, bytes_mode="hex").decode().split("\\\\")  # an escaped backslash starts no escape
    return "\\\\".join(part.replace("\\u0000", "\ufffd") for part in parts)
