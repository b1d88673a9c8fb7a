import sqlite3
from contextlib import closing
from datetime import datetime

import pytest
from alembic.migration import MigrationContext
from sqlalchemy import JSON, Engine, event, insert, select

from memesift.store.database import REVISION, open_database
from memesift.store.tables import labels
from tests.support.homes import differences_from_the_code, empty_database_at

# One value for each type, so that every foreign key finds its row.
VALUES = {str: "a", int: 7, float: 0.5, bool: True, bytes: bytes(32), datetime: datetime.fromisoformat("2026-01-02")}


def database_at(revision, path):
    """With a row in every table. Returns the tables as they then were."""
    with empty_database_at(revision, path) as (connection, tables):
        for table in tables.values():
            connection.execute(insert(table).values(row_of(table)))
    return list(tables.values())


def row_of(table):
    return {each.name: {"a": 1} if isinstance(each.type, JSON) else VALUES[each.type.python_type] for each in table.c}


def dump(path):
    with closing(sqlite3.connect(path)) as database:
        return list(database.iterdump())


@pytest.mark.parametrize("revision", range(1, int(REVISION)))
def test_a_database_of_any_earlier_revision_is_migrated_with_every_row(tmp_path, revision):
    tables = database_at(revision, tmp_path / "memesift.db")
    with open_database(tmp_path / "memesift.db", patience=0).connect() as connection:
        assert MigrationContext.configure(connection).get_current_revision() == REVISION
        assert differences_from_the_code(connection) == []
        assert connection.exec_driver_sql("PRAGMA foreign_key_check").all() == []
        for table in tables:
            assert connection.execute(select(table)).mappings().all() == [row_of(table)]
        assert connection.exec_driver_sql("SELECT view_count, learnt_erased FROM memes, versions").all() == [
            (1, 0) if revision < 4 else (7, 1)
        ]
        assert connection.exec_driver_sql("SELECT meme, folded FROM texts").all() == [("a", "a")]


def test_the_id_of_a_label_from_before_erasure_existed_is_not_given_again(tmp_path):
    [old] = [table for table in database_at(3, tmp_path / "memesift.db") if table.name == "labels"]
    with open_database(tmp_path / "memesift.db", patience=0).begin() as connection:
        for table in ("reviews", "retractions", "labels"):
            connection.exec_driver_sql(f"DELETE FROM {table}")
        assert connection.scalar(insert(old).values(row_of(old) | {"id": None}).returning(labels.c.id)) == 8


def test_a_migration_that_is_cut_short_changes_nothing(tmp_path):
    def interrupt(connection, cursor, statement, *_):
        if statement.startswith(f"UPDATE alembic_version SET version_num='{REVISION}'"):
            raise RuntimeError("Cut short.")

    database_at(1, path := tmp_path / "memesift.db")
    before = dump(path)
    event.listen(Engine, "before_cursor_execute", interrupt)
    try:
        with pytest.raises(RuntimeError, match="Cut short"):
            open_database(path, patience=0)
    finally:
        event.remove(Engine, "before_cursor_execute", interrupt)
    assert dump(path) == before
