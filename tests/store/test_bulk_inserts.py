from datetime import UTC, datetime

import pytest
from sqlalchemy import select

from memesift.store.bulk_inserts import insert_new_rows
from memesift.store.database import open_database, writing
from memesift.store.tables import memes

TEXTS = ['"quoted", {braced}', "back\\slash\\", "\\u0000", "\\\\u0000", "line\nbreak\t\x01", "猫 🐈", "", "null"]


@pytest.fixture(params=["sqlite", "postgresql"])
def engine(request, tmp_path):
    where = tmp_path / "memesift.db" if request.param == "sqlite" else request.getfixturevalue("database_url")
    yield (engine := open_database(where, patience=0))
    engine.dispose()


def row(key, text, pdq=None):
    return {"key": str(key), "lookup": "", "text": text, "pdq": pdq, "serial": 2**62, "created_at": datetime.now(UTC)}


def test_values_are_read_back_as_they_were_given_and_a_taken_key_is_skipped(engine):
    rows = [row(key, text, bytes(range(256)) if key else None) for key, text in enumerate(TEXTS)]
    with writing(engine) as connection:
        assert len(insert_new_rows(connection, memes, rows)) == len(TEXTS)
        assert insert_new_rows(connection, memes, [row(0, "other"), row("nul", "\\\0")]) == {("nul",)}
        *stored, nul = connection.execute(select(*memes.c[tuple(rows[0])]).order_by(memes.c.key)).mappings()
    assert stored == rows
    assert nul["text"] == ("\\\0" if engine.dialect.name == "sqlite" else "\\\ufffd")
