import json
import sys
from unittest import mock

import pyarrow.parquet as pq
import pytest

from memesift.inputs.remote import filesystem
from memesift.scoring.outputs import write_output
from tests.support import memes
from tests.support.commands import run


@pytest.mark.parametrize(
    ("ids", "written"),
    [([7, None], [7, None]), ([7, "007", None], ["7", "007", None]), ([2**63], [str(2**63)]), ([True], ["True"])],
)
def test_ids_in_parquet_are_numbers_only_if_all_are(ids, written, tmp_path):
    write_output([{"id": each} for each in ids], tmp_path / "out.parquet")
    assert pq.read_table(tmp_path / "out.parquet")["id"].to_pylist() == written


@pytest.mark.usefixtures("weak")
def test_parquet_says_what_json_lines_says(tmp_path):
    file = memes.write_set(tmp_path / "in.jsonl", [1])
    file.write_text(file.read_text() + '{"id": 2, "img": "img/00001.png"}\nbroken\n')
    for name in ("out.jsonl", "out.parquet"):
        run("score", "--input", file, "--output", tmp_path / name).ok()
    *scored, bad = map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines())
    *typed, typed_bad = pq.read_table(tmp_path / "out.parquet").to_pylist()
    for row in scored:  # with `hate` alone, these only repeat other fields
        hate = row.pop("policies")["hate"]
        assert (hate["score"], hate["decision"], row.pop("decided_by")) == (row["score"], row["decision"], "model")
    assert [row | {"ref": None} for row in typed] == [row | {"error": None} for row in scored]
    assert (typed_bad["score"], typed_bad["error"]) == (None, {"code": "bad_input", "detail": bad["error"]["detail"]})


@pytest.mark.usefixtures("weak")
def test_a_failed_upload_leaves_nothing_on_s3_and_loses_no_work(bucket, data, tmp_path, caplog):
    (files, root), command = filesystem(bucket), ["score", "--input", data / "pool.jsonl", "--output"]
    with mock.patch.object(files, "put_file", side_effect=PermissionError("Access Denied")):
        assert f"{bucket}/out.csv refuses these credentials" in run(*command, f"{bucket}/out.csv").stderr
    assert files.find(root) == []
    for output in (f"{bucket}/out.csv", tmp_path / "out.csv"):
        run(*command, output).ok()
    assert "Resuming after row 6 of 6" in caplog.text
    assert files.cat(f"{root}/out.csv") == (tmp_path / "out.csv").read_bytes()
    assert not list(tmp_path.rglob("*.journal"))


def test_what_is_missing_on_s3_is_named_before_a_model_is_sought(bucket, data, tmp_path, monkeypatch):
    def said(source=data / "pool.jsonl", output=tmp_path / "out.csv", images=data):
        return run("score", "--input", source, "--output", output, "--images", images).stderr

    assert f"{bucket}/in.csv does not exist" in said(source=f"{bucket}/in.csv")
    assert "its bucket does not exist" in said(source="s3://no-such-bucket/in.csv")
    assert "its bucket does not exist" in said(output="s3://no-such-bucket/out.csv")
    assert f"There is no folder {bucket}/img" in said(images=f"{bucket}/img/")
    assert "overwrite the input" in said(source=f"{bucket}/in.csv", output=f"{bucket}/in.csv")
    assert "neither a path nor a URL such as s3://" in said(source="gs://memes/in.csv")
    monkeypatch.setitem(sys.modules, "s3fs", None)
    assert "the extra `s3`" in said(source=f"{bucket}/in.csv")
