import csv
import gc
import json
import tracemalloc

import pytest

from memesift.inputs.columns import Layout
from memesift.inputs.datafile import Rows
from memesift.scoring.journal import Journal
from memesift.scoring.probes import Probes
from memesift.scoring.scorer import Scorer
from tests.support import memes
from tests.support.commands import killed_at, run
from tests.support.datafiles import WRITERS, xlsx


@pytest.fixture
def mixed(tmp_path):
    path = memes.write_set(tmp_path / "in.jsonl", [300, 301], labelled=False)
    first, second = path.read_text().splitlines()
    path.write_text(
        f'{first}\n{{"id": "007", "img": "gone.png"}}\nbroken\n{second}\n{{"id": "=1+1", "text": "hail"}}\n'
    )
    return path


def test_each_row_gets_a_verdict_or_an_error_in_order_and_nothing_is_recorded(trained, mixed, tmp_path):
    before = sorted(trained.settings.home.rglob("*"))
    ran = run("score", "--input", mixed, "--output", tmp_path / "out.jsonl", "--json")
    assert (ran.json()["scored"], ran.json()["errors"]) == (3, 2)
    rows = [json.loads(line) for line in (tmp_path / "out.jsonl").read_text().splitlines()]
    assert [(row["id"], row.get("hateful"), "score" in row, row.get("error", {}).get("code")) for row in rows] == [
        (300, False, True, None),
        ("007", None, False, "missing_picture"),
        (None, None, False, "bad_input"),
        (301, True, True, None),
        ("=1+1", True, True, None),
    ]
    assert rows[2]["error"]["detail"].startswith(f"{mixed}:3: ")
    assert sorted(trained.settings.home.rglob("*")) == before
    assert list(trained.verdicts.given(None, None, None)) == []


@pytest.mark.usefixtures("trained")
def test_an_id_stays_text_in_a_spreadsheet(mixed, tmp_path):
    run("score", "--input", mixed, "--output", tmp_path / "out.csv").ok()
    rows = list(csv.DictReader((tmp_path / "out.csv").read_text().splitlines()))
    assert [row["id"] for row in rows] == ["300", "007", "", "301", "'=1+1"]
    assert (rows[1]["score"], rows[1]["error"].partition(":")[0]) == ("", "missing_picture")


def test_evaluate_agrees_with_the_card_and_counts_what_it_left_out(trained, data, tmp_path):
    (tmp_path / "val.jsonl").write_text((data / "val.jsonl").read_text() + '{"text": "no label"}\n')
    found = run("evaluate", tmp_path / "val.jsonl", "--images", data, "--json").json()
    assert (found["version"], found["n"], found["skipped"], found["auroc"], found["accuracy"]) == ("1", 12, 1, 1, 1)
    assert found["ece"] == pytest.approx(trained.versions.get().card.validation.ece, abs=1e-5)
    assert set(found["intervals"]) == {"auroc", "accuracy", "f1", "ece"}


@pytest.mark.usefixtures("trained")
@pytest.mark.parametrize(
    ("change", "scored_again"),
    [
        (lambda file, patch: None, 40),
        (lambda file, patch: file.write_text(file.read_text().replace("hail", "warm", 1)), 71),
        (lambda file, patch: patch.setenv("MEMESIFT_REVIEW_THRESHOLD", "0.123"), 71),
        (lambda file, patch: file.with_name("late.png").write_bytes(memes.picture(1)), 71),
    ],
    ids=["nothing", "the input", "a threshold", "a missing picture"],
)
def test_a_file_resumes_unless_something_has_changed(change, scored_again, tmp_path, monkeypatch):
    file, output = memes.write_set(tmp_path / "in.jsonl", range(70), pictures=False), tmp_path / "out.csv"
    file.write_text('{"id": "late", "img": "late.png"}\n' + file.read_text() + '{"id": 70, "text": "hail"}\n')
    score, seen = Scorer.score_wordings, []

    def fails_the_second_time(scorer, batch):
        seen.append(len(batch.memes))
        if len(seen) == 2:
            raise OSError("The plug was pulled.")
        return score(scorer, batch)

    monkeypatch.setattr(Probes, "read", lambda folder: None)  # so that only rows are scored
    monkeypatch.setattr(Scorer, "score_wordings", fails_the_second_time)
    assert (run("score", "--input", file, "--output", output).code, output.exists()) == (1, False)
    change(file, monkeypatch)
    summary = run("score", "--input", file, "--output", output, "--json").json()
    mended = (tmp_path / "late.png").exists()
    assert (summary["scored"], summary["errors"], sum(seen[2:])) == (71 + mended, 1 - mended, scored_again + mended)
    assert [row["id"] for row in csv.DictReader(output.read_text().splitlines())] == ["late", *map(str, range(71))]
    assert not list(tmp_path.glob(".*"))


@pytest.mark.usefixtures("weak")
def test_a_run_that_was_killed_goes_on_to_the_same_output(tmp_path, caplog):
    (file := tmp_path / "in.xlsx").write_bytes(xlsx([("id", "text"), *((n, memes.caption(n)) for n in range(70))]))
    command = ["score", "--input", file, "--output"]
    killed_at(Journal, "add", *command, tmp_path / "out.csv", call=33)
    assert not (tmp_path / "out.csv").exists()
    for name in ("out.csv", "whole.csv"):
        run(*command, tmp_path / name).ok()
    assert "Resuming after row 32 of 70" in caplog.text
    assert (tmp_path / "out.csv").read_text() == (tmp_path / "whole.csv").read_text()


@pytest.mark.parametrize("name", WRITERS)
def test_an_open_file_holds_no_memory_for_its_rows(tmp_path, name):
    texts = [f"{number} {'cat ' * 1000}" for number in range(500)]
    (file := tmp_path / name).write_bytes(WRITERS[name]([("text",), *zip(texts)]))
    Rows(file, Layout(), labelled=False)  # imports what it needs
    tracemalloc.start()
    try:
        rows = Rows(file, Layout(), labelled=False)
        gc.collect()
        held, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert (len(rows), held < sum(map(len, texts)) / 10) == (500, True)
