"""The work of `data queue` and `data import` grows with a file's rows, and not with their square."""

import cProfile
import json

import pytest

from memesift.inputs.memes import picture_text
from memesift.store.meme_lookup import matches
from tests.support import memes
from tests.support.commands import run


def comparisons_in(*command):
    """Counts how often the command compares a stored row with a meme."""
    with cProfile.Profile() as profile:
        run(*command).ok()
    return sum(each.callcount for each in profile.getstats() if each.code is matches.__code__)


@pytest.mark.parametrize("text", ["when it is monday", None], ids=["one caption", "no words"])
def test_pictures_with_the_same_words_are_not_compared_pair_by_pair(home, tmp_path, monkeypatch, text):
    monkeypatch.setenv("MEMESIFT_READ_TEXT", "missing")
    monkeypatch.setattr("memesift.inputs.readings._read_views", lambda *_: picture_text("", False, "test"))
    file, count = tmp_path / "memes.jsonl", 40
    for seed in range(count):
        (tmp_path / f"{seed}.png").write_bytes(memes.picture(seed))
    file.write_text("\n".join(json.dumps({"img": f"{seed}.png", "text": text, "label": 1}) for seed in range(count)))
    comparisons = [comparisons_in("data", command, file) for command in ("queue", "import", "queue")]
    assert count <= max(comparisons) <= 4 * count
