import json
import re
from io import BytesIO

import numpy as np
import pytest
from bs4 import BeautifulSoup
from PIL import Image

from memesift.training.report.mistakes import blur
from tests.support import memes
from tests.support.commands import run

MARKUP = '<script>alert(1)</script><img src="x"> {{ 7 * 7 }} &amp;'


def report(file, *flags):
    ran = run("evaluate", file, "--report", file.with_name("report.html"), *flags)
    return ran, ran.ok() and BeautifulSoup(file.with_name("report.html").read_text(), "html.parser")


def rewrite(path, change):
    rows = [json.loads(line) for line in path.read_text().splitlines()]
    path.write_text("".join(json.dumps(row | change(row)) + "\n" for row in rows))
    return path


def slices(page):
    return [[cell.get_text() for cell in row.select("th, td")[:3]] for row in page.select("#slices tbody tr")]


def test_a_report_compares_two_versions_and_needs_nothing_else(weak, tmp_path):
    file = memes.write_set(tmp_path / "val.jsonl", range(24))
    rewrite(file, lambda row: {"label": int(row["label"] != (row["id"] < 4)), "site": "ab"[row["id"] < 6], "all": 1})
    ran, page = report(file, "--model", "starter", "--against", "1", "--json")
    found = ran.json()
    assert found["comparison"]["gain"] == pytest.approx(found["auroc"] - found["against"]["auroc"])
    assert found["comparison"]["low"] <= found["comparison"]["gain"] <= found["comparison"]["high"]
    assert f"{found['comparison']['gain']:+.3f}" in page.select_one("#comparison").text
    assert page.select_one(".figures b").text == f"{found['auroc']:.3f}"
    assert "Version 1 trained on 16 of these memes" in page.text

    assert len(page.select("#curves img")) == 4
    assert all(re.match("data:|#", tag.get("src") or tag["href"]) for tag in page.select("[src], [href]"))
    assert f"{weak.versions.get('starter').card.thresholds.review:.3f}" in page.select_one("tr.review th").text
    assert slices(page) == [["site"], ["a", "18", "9"], ["b", "6", "3"]]
    missed, false_alarms = ([float(b.text) for b in page.select(f"#{key} b")] for key in ("missed", "false-alarms"))
    assert (missed, false_alarms) == (sorted(missed), sorted(false_alarms, reverse=True))
    assert max(missed) < 0.5 <= min(false_alarms)
    assert len(missed + false_alarms) == len(page.select(".mistake img")) == round(24 * (1 - found["accuracy"]))


@pytest.mark.usefixtures("weak")
def test_markup_stays_text_in_a_report_on_texts_of_one_class(tmp_path):
    file = memes.write_set(tmp_path / "<b>.jsonl", [1, 3], pictures=False)
    rewrite(file, lambda row: {"id": MARKUP, "text": f"{row['text']} hail {MARKUP}", "label": 0, MARKUP: "<i>\ud800"})
    ran, page = report(file, "--model", "starter", "--against", "1", "--slice", MARKUP)
    assert "too few memes of one class" in ran.stdout
    assert not page.select("script, i, .mistake img, h1 b")
    assert MARKUP in page.select_one("blockquote").text
    assert slices(page) == [[MARKUP], ["<i>\ufffd", "2", "0"]]
    assert ("No meme here is hateful" in page.text, len(page.select("#curves img"))) == (True, 2)


@pytest.mark.usefixtures("weak")
@pytest.mark.parametrize(
    ("flags", "code", "cause"),
    [
        ("--report out.pdf", 2, ".html"),
        ("--slice id", 2, "--report"),
        ("--report out.html --slice site", 2, "Its columns are"),
        ("--against 1", 2, "Name another"),
        ("--against 9", 1, "no version 9"),
    ],
)
def test_a_wrong_flag_is_refused_before_any_scoring(data, flags, code, cause):
    ran = run("evaluate", data / "val.jsonl", *flags.split())
    assert (ran.code, cause in ran.stderr) == (code, True)


@pytest.mark.parametrize("size", [(400, 300), (2000, 4), (60, 60)])
def test_no_fine_detail_survives_the_blur(size):
    stripes = np.tile(np.arange(size[0]) % 2 * 255, (size[1], 1)).astype(np.uint8)
    assert np.asarray(Image.open(BytesIO(blur(Image.fromarray(stripes).convert("RGB"))))).std() < 16
