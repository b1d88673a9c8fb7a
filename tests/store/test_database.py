import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from memesift.schema.errors import HomeError
from memesift.store.database import REVISION, open_database
from memesift.store.tables import metadata


def test_the_migrations_build_the_tables_that_the_code_uses(tmp_path):
    with open_database(tmp_path / "memesift.db", patience=0).connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []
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
