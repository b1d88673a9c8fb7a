import hashlib
import sqlite3
from contextlib import closing
from datetime import UTC, date, datetime

import pytest
from alembic.migration import MigrationContext
from sqlalchemy import JSON, Engine, column, event, insert, select

from memesift.home import Home
from memesift.review.sweeps import Sweeps
from memesift.schema.settings import Settings
from memesift.store.database import REVISION, open_database
from memesift.store.tables import labels
from tests.support.homes import as_migrated, differences_from_the_code, empty_database_at
from tests.support.traffic import label, told

# One value for each type, so that every foreign key finds its row.
VALUES = {str: "a", int: 7, float: 0.5, bool: True, bytes: bytes(32), datetime: datetime.fromisoformat("2026-01-02")}
VALUES[date] = date(2026, 1, 2)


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
            then = as_migrated(table.name, row_of(table))
            columns = (column(name, old.type) for name, old in as_migrated(table.name, dict(table.c.items())).items())
            assert connection.execute(select(*columns).select_from(table)).mappings().all() == [then]
        assert connection.exec_driver_sql("SELECT view_count, learnt_erased FROM memes, versions").all() == [
            (1, 0) if revision < 4 else (7, 1)
        ]
        assert connection.exec_driver_sql("SELECT meme, folded FROM texts").all() == [("a", "a")]


def test_after_revision_5_only_the_posts_whose_decision_changes_get_an_event(tmp_path):
    def post(ref, picture, text, decision, hateful=None, scope="meme"):
        key, now = hashlib.sha256(f"{picture}:{text}".encode()).hexdigest(), datetime.now(UTC)
        meme = {"key": key, "lookup": key, "text": text, "picture": picture, "created_at": now}
        connection.execute(insert(tables["memes"]).values(meme).prefix_with("OR IGNORE"))
        verdict = {"id": ref, "ref": ref, "meme": key, "decision": decision, "model_decision": decision}
        verdict |= {"source": "model"}
        connection.execute(insert(tables["verdicts"]).values(row_of(tables["verdicts"]) | verdict))
        if hateful is not None:
            said = {"hateful": hateful, "who": "first", "source": "moderator", "scope": scope, "created_at": now}
            connection.execute(insert(tables["labels"]).values(meme=key, lookup=key, verdict=ref, **said))

    with empty_database_at(5, tmp_path / "memesift.db") as (connection, tables):
        post("labelled", "one", "words", "review", hateful=True)
        post("its copy", "one", "words", "allow")
        post("on its own", "two", "words", "allow", hateful=True, scope="post")
        post("beside it", "two", "words", "allow")
        post("alone", "three", "", "allow", hateful=True)
        post("now reached", "three", "words", "allow")
    home = Home(Settings.load(home=tmp_path))
    Sweeps(home.engine, home.events).finish()
    assert told(home) == [("now reached", "labelled", "block")]
    label(home, "its copy", True, who="second")
    label(home, "beside it", False, who="second")
    assert told(home) == []


def test_the_id_of_a_label_from_before_erasure_existed_is_not_given_again(tmp_path):
    [old] = [table for table in database_at(3, tmp_path / "memesift.db") if table.name == "labels"]
    with open_database(tmp_path / "memesift.db", patience=0).begin() as connection:
        for table in ("reviews", "retractions", "labels"):
            connection.exec_driver_sql(f"DELETE FROM {table}")
        row = as_migrated("labels", row_of(old)) | {"id": None}
        assert connection.scalar(insert(labels).values(row).returning(labels.c.id)) == 8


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
