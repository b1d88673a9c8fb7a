"""A command that is refused or killed does not keep a file's memes."""

import pytest

from memesift.inputs import rows
from memesift.inputs.columns import Layout
from memesift.inputs.datafile import Rows
from memesift.review.workflow import Reviews
from memesift.training.datasets import keep_rows, read_lazily
from tests.support import memes
from tests.support.commands import killed_at, run
from tests.support.homes import blobs, let_days_pass, query


def stored(home):
    return len(query(home, "SELECT key FROM memes")), len(blobs(home))


@pytest.fixture
def file(tmp_path):
    return memes.write_set(tmp_path / "labels.jsonl", range(4))


def test_a_refused_import_stores_nothing(home, file):
    file.write_text(file.read_text() + "not JSON\n")
    assert run("data", "import", file).code == 1
    assert stored(home) == (0, 0)


@pytest.mark.parametrize("command", ["import", "queue"])
def test_a_command_that_is_killed_while_it_reads_stores_nothing(home, file, command):
    home.close()
    killed_at(rows, "decode_meme", "data", command, file, call=4)
    assert stored(home) == (0, 0)


def test_the_pictures_of_an_import_that_is_killed_at_its_end_go_in_time(home, file):
    home.close()
    killed_at(Reviews, "answer_many", "data", "import", file)
    let_days_pass(home, 8)
    run("data", "tidy").ok()
    assert stored(home) == (0, 0)


@pytest.mark.usefixtures("either_store")
def test_the_memes_of_a_training_that_never_ended_go_in_time_unless_a_label_needs_them(home, file, tmp_path):
    run("data", "import", memes.write_set(tmp_path / "one.jsonl", [1])).ok()
    keep_rows(home, read_lazily(Rows(file, Layout(), labelled=True), lambda _: None))
    for days, left in ((6, (4, 4)), (2, (1, 1))):
        let_days_pass(home, days)
        run("data", "tidy").ok()
        assert stored(home) == left


def test_a_picture_that_is_replaced_during_an_import_is_not_stored_as_the_one_that_was_read(home, file, monkeypatch):
    decode = rows.decode_meme

    def decode_and_replace(*sent):
        (file.parent / "img" / "00000.png").write_bytes(memes.picture(99))
        return decode(*sent)

    monkeypatch.setattr(rows, "decode_meme", decode_and_replace)
    assert "00000.png has changed since it was read" in run("data", "import", file).stderr
    assert stored(home) == (0, 0)
