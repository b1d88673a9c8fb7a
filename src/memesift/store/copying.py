"""Copies every row from one database to another, of either kind."""

from sqlalchemy import Connection, delete, func, insert, select, text

from memesift.store.database import is_embedded
from memesift.store.tables import labels, metadata, policies, policy_revisions

_AT_ONCE = 2000
_FILLED_ON_OPENING = policy_revisions, policies  # with the shipped policies. A user's change is in the audit log too


def is_empty(connection: Connection) -> bool:
    """Returns whether the database has no rows but those that opening a home puts there."""
    tables = (table for table in metadata.sorted_tables if table not in _FILLED_ON_OPENING)
    return not any(connection.execute(select(table).limit(1)).first() for table in tables)


def copy_rows(source: Connection, target: Connection) -> dict[str, int]:
    """Copies all rows into a database that `is_empty`, in the caller's transactions. Returns each table's count."""
    counts = dict.fromkeys(metadata.tables, 0)
    for table in _FILLED_ON_OPENING:
        target.execute(delete(table))
    for table in metadata.sorted_tables:
        for rows in source.execute(select(table), execution_options={"yield_per": _AT_ONCE}).mappings().partitions():
            target.execute(insert(table), [dict(row) for row in rows])
            counts[table.name] += len(rows)
        if (serial := table.autoincrement_column) is not None:
            last = _last_label_id(source) if table is labels else source.scalar(select(func.max(serial)))
            if last:
                _set_last_id(target, table.name, last)
    return counts


def _last_label_id(connection: Connection) -> int | None:
    """Returns the highest label id ever given. That label may have been erased, and its id must not be reused."""
    if is_embedded(connection):
        return connection.exec_driver_sql("SELECT seq FROM sqlite_sequence WHERE name = 'labels'").scalar()
    return connection.exec_driver_sql("SELECT last_value FROM labels_id_seq WHERE is_called").scalar()


def _set_last_id(connection: Connection, table: str, last: int) -> None:
    if not is_embedded(connection):
        connection.execute(select(func.setval(func.pg_get_serial_sequence(table, "id"), last)))
    elif table == labels.name:  # in SQLite, the other tables continue from their highest row
        connection.exec_driver_sql("DELETE FROM sqlite_sequence WHERE name = 'labels'")
        connection.execute(text("INSERT INTO sqlite_sequence VALUES ('labels', :last)"), {"last": last})
