"""`memesift report`, and the country that it counts by."""

import csv
import json
from datetime import UTC, date, datetime, timedelta

import pytest
from bs4 import BeautifulSoup

from memesift.inputs.columns import Layout
from memesift.inputs.datafile import Rows
from memesift.operations.report.wording import duration
from memesift.store import daily_counts
from memesift.store.daily_counts import Counts, Origin
from memesift.store.database import writing
from memesift.v1.moderation_pb2 import ClassifyRequest
from memesift_client import Client
from tests.support.commands import run
from tests.support.gateway import gateway, grpc_code
from tests.support.traffic import label, post, request, scored_meme


def page_of(tmp_path, *flags):
    run("report", "--output", file := tmp_path / "report.html", *flags).ok()
    return BeautifulSoup(file.read_text(), "html.parser")


def test_every_form_has_the_same_figures_and_nothing_of_a_post(home, tmp_path):
    ids = [
        post(home, 1, decision="review", text="zebra", ref=f"zebra {at}", country="na", language="de")
        for at in range(3)
    ]
    request(home, ids[0], context="zebra")
    label(home, ids[0], True, who="zebra", reason="zebra")
    today = datetime.now(UTC).date()
    period = "--since", today - timedelta(days=1), "--until", today + timedelta(days=1)

    printed = run("report", *period, "--json", "--output", tmp_path / "report.json").json()
    assert printed == json.loads((tmp_path / "report.json").read_text())
    assert [printed[name] for name in ("posts", "removed", "reports", "appeals", "appeals_upheld")] == [3, 3, 1, 0, 0]
    assert "Removed 3 100% of posts" in " ".join(
        run("report", *period, "--output", tmp_path / "report.csv").ok().split()
    )
    rows = list(csv.DictReader((tmp_path / "report.csv").read_text().splitlines()))
    assert [(row["by"], row["name"]) for row in rows][:4] == [
        ("total", ""),
        ("policy", "hate"),
        ("language", "de"),
        ("country", "NA"),
    ]
    assert (rows[3]["removed_by.label"], rows[3]["time_to_decide.all.decided"], rows[3]["audit.recall"]) == (
        "3",
        "2",
        "",
    )
    page = page_of(tmp_path, *period)
    assert [each.text for each in page.select("[aria-label='By country'] tbody tr > *")][:3] == ["NA", "3", "3"]
    assert (len(page.select("figure img")), page.select("script, link, .note")) == (4, [])
    assert not any("zebra" in file.read_text() for file in tmp_path.glob("report.*"))


@pytest.mark.parametrize(("days", "unit"), [(1, "day"), (300, "week"), (900, "month")])
def test_a_long_period_is_plotted_by_week_or_month_and_a_name_stays_text(home, tmp_path, days, unit):
    counts = Counts()
    for day in (date(2025, 1, 1), date(2025, 1, 1) + timedelta(days=days)):
        counts.add_overall(Origin(day, "=1+<b>", None), "posts")
    with writing(home.engine) as connection:
        daily_counts.add(connection, counts)
    page = page_of(tmp_path)
    assert f"each {unit}." in page.select_one("figcaption small").text
    assert page.select_one("[aria-label='By language'] tbody th").text == "=1+<b>"
    run("report", "--output", tmp_path / "report.csv").ok()
    assert "language,'=1+<b>,2," in (tmp_path / "report.csv").read_text()


def test_an_empty_period_says_so_and_a_bad_one_writes_nothing(tmp_path):
    page = page_of(tmp_path, "--since", "2025-01-01", "--until", "2025-04-01")
    assert page.select_one(".note").text == "Nothing was counted in this period."
    assert "From 1 January 2025 to 31 March 2025" in page.title.text
    for flags, cause in [
        (("--since", "2025-04-01", "--until", "2025-01-01", "--output", tmp_path / "bad.csv"), "later than"),
        (("--since", "last week", "--output", tmp_path / "bad.csv"), "is not a time"),
        (("--output", tmp_path / "bad.pdf"), ".json, .csv or .html"),
    ]:
        ran = run("report", *flags)
        assert (ran.code > 0, cause in ran.stderr, [*tmp_path.glob("*bad*")]) == (True, True, []), ran.stderr


def test_a_duration_has_the_unit_that_suits_it():
    assert list(map(duration, [1, 95, 400, 5400, 30_000, 10**6])) == [
        "1 s",
        "95 s",
        "6.7 min",
        "90 min",
        "8.3 h",
        "12 days",
    ]


def test_every_interface_takes_a_country_in_any_case_and_refuses_another_word(tmp_path):
    with gateway(tmp_path) as running, Client(str(running.http.base_url)) as client:
        client.classify(text="hello", country="de")
        client.classify_batch([{"text": "hello", "country": " Fr "}, {"text": "hello", "country": ""}])
        running.grpc.Classify(ClassifyRequest(text="hello", country="xk"))
        running.http.post("/v1/classify", files={"text": (None, "hello"), "country": (None, "gb")})
        running.http.post("/v1/moderations", json={"input": "hello", "country": "br"})
        assert [each.country for each in running.scored] == ["DE", "FR", None, "XK", "GB", "BR"]

        for wrong in ("UK", "DEU", "Germany", "\u00df", 49):
            refused = running.http.post("/v1/classify", json={"text": "hello", "country": wrong})
            assert (refused.status_code, "country" in refused.text, "such as DE" in refused.text) == (422, True, True)
        assert (
            grpc_code(lambda: running.grpc.Classify(ClassifyRequest(text="a", country="UK")))[0] == "INVALID_ARGUMENT"
        )
        assert running.http.post("/v1/moderations", json={"input": "hello", "country": "UK"}).status_code == 400
        assert client.history(post(running.home, 1, country="de")).country == "DE"


def test_a_country_is_exported_and_is_no_part_of_a_meme(home, tmp_path):
    post(home, 1, country="de", decision="review")
    run("data", "export", "verdicts", "--output", file := tmp_path / "verdicts.jsonl").ok()
    exported = json.loads(file.read_text())
    assert exported["country"] == "DE"
    file.write_text("".join(json.dumps(exported | {"country": each}) + "\n" for each in ("DE", "Germany", 49, None)))
    rows = Rows(file, Layout(), labelled=False)
    assert [row.meme.key for row in rows] == [scored_meme(1, country="FR").meme.key] * 4
