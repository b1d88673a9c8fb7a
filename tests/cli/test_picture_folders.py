"""Every command that reads a data file, on class folders of pictures that come with no text."""

import json

import pytest

from memesift.inputs.places import parse_place
from memesift.inputs.remote import filesystem
from tests.support import memes
from tests.support.commands import run

WORDS = {
    "hateful/a.png": "hail",
    "hateful/may/b.png": "storm",
    "not_hateful/a.png": "sunny",
    "not_hateful/b.png": "warm",
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pictures")
    for seed, (name, words) in enumerate(WORDS.items()):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        memes.written_on(seed, f"the cat sees {words}").save(folder / name)
    return folder


def verdicts_in(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def test_the_pictures_are_read_queued_imported_learnt_from_and_scored(weak, towers, folder, tmp_path, monkeypatch):
    monkeypatch.setenv("MEMESIFT_READ_TEXT", "missing")
    expected = [(f"the cat sees {words}", name.startswith("hateful")) for name, words in WORDS.items()]
    [split] = run("data", "check", folder, "--strict", "--json").json()["splits"]
    assert (split["hateful"], split["not_hateful"], split["picture_only"]) == (2, 2, 4)
    assert run("data", "queue", folder, "--json").json() == {"queued": 4, "known": 0, "skipped": 0}
    assert run("data", "import", folder, "--json").json() == {"imported": 4, "hateful": 2, "skipped": 0}
    assert [(each.meme.text, each.violates) for each in weak.labels.examples()[0]] == expected

    (recipe := tmp_path / "tiny.yaml").write_text(f"towers: {{name: {towers}}}")
    made = run("train", "--train", folder, "--val", folder, "--recipe", recipe, "--json").json()
    assert [(each.meme.text, each.violates) for each in weak.versions.examples(made["version"])] == expected * 2
    assert [(each["name"], each["rows"]) for each in made["card"]["files"]] == [(folder.name, 4)] * 2

    assert run("evaluate", folder, "--json").json()["n"] == 4
    run("score", "--input", folder, "--output", tmp_path / "out.jsonl").ok()
    assert [(each["id"], each["text_source"]) for each in verdicts_in(tmp_path / "out.jsonl")] == [
        (name, "read") for name in WORDS
    ]


def test_check_names_a_folders_pictures_by_their_paths(tmp_path):
    for name in ("hateful", "not_hateful"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "same.png").write_bytes(memes.picture(1))
    said = run("data", "check", tmp_path).ok()
    assert f"{tmp_path}/hateful/same.png hateful, {tmp_path}/not_hateful/same.png not hateful" in said


@pytest.mark.usefixtures("weak")
def test_a_prefix_on_s3_is_scored_as_a_folder(folder, bucket, tmp_path):
    files, prefix = filesystem(str(parse_place(bucket)))
    files.pipe({f"{prefix}/in/{name}": (folder / name).read_bytes() for name in WORDS} | {f"{prefix}/in/a.txt": b"a"})
    for name, source in (("here.jsonl", folder), ("there.jsonl", f"{bucket}/in/")):
        run("score", "--input", source, "--output", tmp_path / name).ok()
    assert verdicts_in(tmp_path / "there.jsonl") == verdicts_in(tmp_path / "here.jsonl")
