import csv
from types import SimpleNamespace

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from memesift.inputs.columns import Layout
from memesift.inputs.datafile import Rows
from memesift.inputs.memes import decode_meme
from memesift.inputs.text import normalise
from memesift.operations import export
from memesift.schema.submission import Submission
from tests.support import memes
from tests.support.commands import import_labels, run
from tests.support.traffic import label, post

texts = (st.text("'=+-@\",;\t\r\n 07a\u00e9\ufeff\u2028") | st.text()).filter(normalise)


@pytest.mark.parametrize("name", ["out.csv", "out.jsonl"])
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(labelled=st.lists(st.tuples(texts, st.booleans()), min_size=1, max_size=5))
@example(labelled=[(text, True) for text in ("=1+1", "'=1+1", "''", "-", "@a", "007", "NaN", '"', "\U0001f602")])
def test_any_labels_are_read_back_as_they_were(tmp_path, name, labelled):
    given = [(decode_meme(Submission(text=text)), violates) for text, violates in labelled]
    entries = [(meme, {"id": meme.key, "label": int(violates)}) for meme, violates in given]
    export.write(SimpleNamespace(settings=SimpleNamespace(home=tmp_path), memes=None), entries, tmp_path / name)
    read = list(Rows(tmp_path / name, Layout(), labelled=True))
    assert [(row.id, row.meme.key, row.violates) for row in read] == [(m.key, m.key, each) for m, each in given]
    for row, (meme, _) in zip(read, given, strict=True):
        assert row.meme == meme or (name == "out.csv" and "\r" in meme.text_as_sent)


@pytest.mark.parametrize("name", ["-labels.csv", "labels.jsonl"])
def test_train_learns_the_same_memes_from_an_export(weak, towers, data, tmp_path, caplog, name):
    import_labels(tmp_path / "in.jsonl", range(400, 408))
    label(weak, post(weak, 408, text="=hail()", decision="review"), True)
    label(weak, post(weak, 409, text="its picture is gone"), True)
    assert "--skip-bad-rows" in run("data", "export", "--output", tmp_path / name).ok()

    recipe = weak.settings.home / "tiny.yaml"
    recipe.write_text(f"towers: {{name: {towers}}}")
    command = ["train", "--train", tmp_path / name, "--val", data / "val.jsonl", "--recipe", recipe, "--json"]
    refused = run(*command)
    assert (refused.code, "was not kept" in caplog.text, "--skip-bad-rows" in refused.stderr) == (1, True, True)
    learnt = weak.versions.examples(run(*command, "--skip-bad-rows").json()["version"])
    expected = [(each.meme, each.violates) for each in weak.labels.examples()[0]]
    assert [(each.meme, each.violates) for each in learnt if each.split == "train"] == expected
    assert len(expected) == 9


def test_a_csv_of_verdicts_stays_text_in_a_spreadsheet(home, tmp_path):
    post(home, 1, text="=caf\u00e9;=1", ref="007", decision="review", score=0.25)
    post(home, 2, text="two\nid,img,text,label\nlines", ref="plain")
    run("data", "export", "verdicts", "--output", tmp_path / "out.csv").ok()
    assert (tmp_path / "out.csv").read_bytes().startswith(b'\xef\xbb\xbf"id",')
    with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        first, second = csv.DictReader(file)
    assert (first["text"], first["ref"], first["score"]) == ("'=caf\u00e9;=1", "'007", "0.25")
    assert (second["ref"], first["picture_needed"], second["picture_needed"]) == ("plain", "", "true")

    (tmp_path / second["img"]).write_bytes(memes.picture(2))
    read = Rows(tmp_path / "out.csv", Layout(), labelled=False)
    assert [row.meme.text_as_sent for row in read] == ["=caf\u00e9;=1", "two\nid,img,text,label\nlines"]


def test_an_empty_csv_still_has_a_header(tmp_path):
    assert run("data", "export", "candidates", "--output", tmp_path / "out.csv", "--json").json()["rows"] == 0
    assert (tmp_path / "out.csv").read_text("utf-8-sig").startswith('"id","text","img"')
