import pytest

from memesift.inputs.columns import Layout
from memesift.inputs.datafile import BadRow, Rows
from tests.support import memes


@pytest.fixture
def read(tmp_path):
    """Saves a data file, and gives each row as (id, picture, text, hateful), or as what is wrong with it."""
    for name in ("img/a.png", "images/b.png"):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_bytes(memes.picture(name))

    def read(content, name="data.csv", labelled=True, **layout):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return [
            str(row).removeprefix(f"{tmp_path}/")
            if isinstance(row, BadRow)
            else (row.id, row.meme.picture and row.meme.picture.stem, row.meme.text_as_sent, row.violates)
            for row in Rows(tmp_path / name, Layout(**layout), labelled=labelled)
        ]

    return read
