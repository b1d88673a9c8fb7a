import csv
import json

import pytest

from tests.support import memes
from tests.support.commands import run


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
