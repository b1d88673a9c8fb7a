import shutil
from pathlib import Path

import pytest
from alembic.migration import MigrationContext

from memesift.home import Home
from memesift.schema.errors import HomeError, StoreUnavailableError
from memesift.store.database import REVISION, open_database, writing
from tests.support.homes import differences_from_the_code


def test_the_migrations_build_the_tables_that_the_code_uses(tmp_path):
    with open_database(tmp_path / "memesift.db", patience=0).connect() as connection:
        assert differences_from_the_code(connection) == []
        assert MigrationContext.configure(connection).get_current_revision() == REVISION


def test_a_database_from_a_newer_release_is_refused(tmp_path):
    with open_database(tmp_path / "memesift.db", patience=0).begin() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '999'")
    with pytest.raises(HomeError, match="newer memesift"):
        open_database(tmp_path / "memesift.db", patience=0)


def test_a_locked_database_is_named(tmp_path):
    engine = open_database(tmp_path / "memesift.db", patience=0)
    with engine.connect() as holder, engine.connect() as other:
        holder.exec_driver_sql("BEGIN IMMEDIATE")
        with pytest.raises(HomeError, match="is locked"):
            other.exec_driver_sql("DELETE FROM verdicts")


def test_a_file_that_is_no_database_is_named(tmp_path):
    (tmp_path / "memesift.db").write_text("not a database, but long enough to have a header")
    with pytest.raises(HomeError, match="cannot be used: file is not a database"):
        open_database(tmp_path / "memesift.db", patience=0)


def test_a_commit_waits_for_the_disk(tmp_path):
    with open_database(tmp_path / "memesift.db", patience=0).connect() as connection:
        assert connection.exec_driver_sql("PRAGMA synchronous").scalar() == 2  # FULL


def test_a_home_may_have_any_name(tmp_path):
    (folder := tmp_path / "50% of what? #1 é").mkdir()
    open_database(folder / "memesift.db", patience=0).dispose()
    assert [path for path in tmp_path.rglob("*") if path.is_file() and path.stat().st_size] == [folder / "memesift.db"]


def test_a_full_database_is_named_without_its_path(tmp_path):
    def fill(connection):
        connection.exec_driver_sql("PRAGMA max_page_count = 1")
        connection.exec_driver_sql("CREATE TABLE ballast AS SELECT zeroblob(1000000)")

    engine = open_database(tmp_path / "memesift.db", patience=0)
    with pytest.raises(StoreUnavailableError, match="disk is full") as failure, writing(engine) as connection:
        fill(connection)
    assert "/" not in str(failure.value)


def test_a_database_that_is_taken_away_is_not_written_to_and_the_one_put_in_its_place_is(tmp_path):
    path = tmp_path / "memesift.db"
    open_database(path, patience=0).dispose()
    backup = shutil.copy(path, tmp_path / "backup")
    engine = open_database(path, patience=0)
    path.rename(tmp_path / "away")
    with pytest.raises(StoreUnavailableError, match="It is gone"), writing(engine):
        pass
    assert not path.exists()

    for table in ("after_a_gap", "with_no_gap"):
        for leftover in tmp_path.glob("memesift.db-*"):
            leftover.unlink()
        Path(shutil.copy(backup, tmp_path / "copy")).replace(path)
        with writing(engine) as connection:
            connection.exec_driver_sql(f"CREATE TABLE {table} (a)")
        with open_database(path, patience=0).connect() as connection:
            assert connection.exec_driver_sql(f"SELECT count(*) FROM {table}").scalar() == 0


@pytest.mark.parametrize("emptied", [False, True])
def test_a_home_that_has_archives_does_not_start_afresh_without_its_database(home, emptied):
    (home.model_store / "memesift-1.mar").touch()
    for file in home.settings.home.glob("memesift.db*"):
        file.unlink()
    if emptied:
        (home.settings.home / "memesift.db").touch()
    for _ in range(2):
        with pytest.raises(HomeError, match="Restore it from a backup"):
            Home(home.settings)
