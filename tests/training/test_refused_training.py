"""A training that is refused keeps none of its files' memes."""

import pytest

from tests.support import memes
from tests.support.commands import run
from tests.support.homes import blobs, query


@pytest.mark.parametrize(("seeds", "more", "cause"), [([8, 9], "{\n", "cannot be used"), ([8, 10], "", "needs both")])
def test_a_fault_in_the_last_file_leaves_nothing_of_the_first(home, towers, tmp_path, seeds, more, cause):
    train, val = memes.write_set(tmp_path / "train.jsonl", range(4)), memes.write_set(tmp_path / "val.jsonl", seeds)
    val.write_text(val.read_text() + more)
    (recipe := tmp_path / "tiny.yaml").write_text(f"towers: {{name: {towers}}}")
    assert cause in run("train", "--train", train, "--val", val, "--recipe", recipe).stderr
    assert (query(home, "SELECT key FROM memes"), blobs(home)) == ([], set())
