import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from memesift.schema.errors import HomeError
from memesift.store.database import open_database
from memesift.store.tables import metadata


def test_the_migrations_build_the_tables_that_the_code_uses(tmp_path):
    with open_database(tmp_path / "memesift.db").connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_a_database_from_a_newer_release_is_refused(tmp_path):
    with open_database(tmp_path / "memesift.db").begin() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '999'")
    with pytest.raises(HomeError, match="newer memesift"):
        open_database(tmp_path / "memesift.db")


def test_a_file_that_is_no_database_is_named(tmp_path):
    (tmp_path / "memesift.db").write_text("not a database, but long enough to have a header")
    with pytest.raises(HomeError, match="cannot be opened"):
        open_database(tmp_path / "memesift.db")
