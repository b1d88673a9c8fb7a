"""Homes as earlier releases left them, which every later one must open whole."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from alembic import command
from alembic.config import Config
from huggingface_hub import constants
from sqlalchemy import MetaData, create_engine, insert, select, text

from memesift.home import Home
from memesift.operations.labels import undo_label
from memesift.operations.reviews import history
from memesift.schema.console import SearchRequest
from memesift.schema.label import PostSelector
from memesift.schema.settings import Settings
from memesift.schema.submission import Submission
from memesift.scoring.scorer import Scorer
from memesift.serving.worker.pipeline import Pipeline
from memesift.store import postgres
from memesift.store.database import REVISION
from memesift.store.keys import digest
from memesift.store.sqlite import DATABASE
from tests.support.commands import run
from tests.support.homes import as_migrated, query
from tests.support.traffic import told

FIXTURES = Path(__file__).parents[1] / "fixtures"
REVISIONS = [4, 5, 6, 11, int(REVISION)]  # those between were never released


@pytest.fixture(params=REVISIONS)
def stored(request, tmp_path, monkeypatch, starter):
    """Opened by a release that has another starter."""
    shutil.unpack_archive(FIXTURES / f"revision-{request.param}.zip", tmp_path)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setenv("MEMESIFT_PRECISION", "fp32")
    return tmp_path


@pytest.fixture
def expected(stored):
    return json.loads((stored / "expected.json").read_bytes())


def as_far_as(then, now):
    """A later release may add fields."""
    if isinstance(then, dict):
        return {name: as_far_as(then[name], now[name]) for name in then}
    return [as_far_as(*pair) for pair in zip(then, now, strict=True)] if isinstance(then, list) else now


def rows(stored):
    with closing(sqlite3.connect(stored / "home" / DATABASE)) as database:
        database.row_factory = lambda cursor, row: dict(sqlite3.Row(cursor, row))
        tables = database.execute("SELECT name FROM sqlite_master WHERE type = 'table' AND name != 'alembic_version'")
        return {each["name"]: database.execute(f"SELECT * FROM {each['name']}").fetchall() for each in [*tables]}


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_every_row_label_key_and_listing_is_as_it_was(stored, expected):
    before = rows(stored)
    assert all(before.values())
    for listing, then in expected["listings"].items():
        now = run(*listing.split(), "--json").json()
        assert as_far_as(then, [each for each in now if each.get("version") != "starter-2"]) == then
    after = rows(stored)
    [new_starter] = [each for each in after["versions"] if each["number"] < 0]
    after["versions"].remove(new_starter)
    after["sqlite_sequence"] = [
        each for each in after["sqlite_sequence"] if each["name"] in before
    ]  # not a new table's
    before = {name: each for name, each in before.items() if not name.startswith(("texts", "trigrams"))}  # an index
    for meme in (each for each in before["memes"] if each["kept_for"] == "training"):
        meme["kept_at"] = meme["kept_at"] or meme["created_at"]  # revision 6 dates what is kept for training
    before = {name: [as_migrated(name, row) for row in its] for name, its in before.items()}
    assert as_far_as(before, after) == before

    home = Home(Settings.load())
    for words in ("\uff21GAIN \u2602", "again \u2602"):
        assert [post.verdict.ref for post in home.verdicts.search(SearchRequest(words=words), 9)] == ["post-206"]
    labels = [each.label.model_dump(mode="json") for each in home.labels.standing()]
    assert as_far_as(expected["labels"], labels) == expected["labels"]
    assert home.keys.credentials().keys[digest(expected["key"])].role == "review"


@pytest.mark.parametrize("with_features", [True, False])
def test_the_live_version_thresholds_and_verdicts_are_as_they_were(stored, expected, with_features):
    if not with_features:
        shutil.rmtree(stored / "home" / "features")
    run("models", "list").ok()
    scorer = Scorer.from_home(home := Home(Settings.load()))
    assert (scorer.version, scorer.thresholds.model_dump()) == ("1", expected["thresholds"])

    sent = [
        Submission(image=picture.read_bytes(), text=picture.with_suffix(".txt").read_text("utf-8"), ref=picture.stem)
        for picture in sorted((stored / "sent").glob("*.picture"))
    ]
    verdicts = [each.model_dump() for each in Pipeline(scorer, home.settings, home).run(sent).results]
    assert as_far_as(expected["verdicts"], verdicts) == [
        each | {"score": pytest.approx(each["score"], abs=1e-4)} for each in expected["verdicts"]
    ]


def test_every_archive_loads_and_every_training_picture_is_there(stored):
    for version in ("starter", "2"):
        run("models", "promote", version).ok()
        assert run("score", "--text", "the weather", "--json").json()["model_version"] == version
    shutil.rmtree(stored / "home" / "features")
    again = run("models", "repeat", "1", "--json").json()
    assert again["card"]["counts"] == Home(Settings.load()).versions.get("1").card.model_dump(mode="json")["counts"]


@pytest.mark.parametrize("stored", REVISIONS[2:], indirect=True)
def test_readings_and_captions_are_as_they_were(stored):
    home = Home(Settings.load())
    found = {post.verdict.ref: post.meme for post in home.verdicts.search(SearchRequest(words="hail on monday"), 9)}
    assert (found["captioned"].text, found["captioned"].caption) == ("hail on monday", "look at this forecast")
    assert [label.hateful for label in home.labels.on([found["captioned"]])[0]] == [True]


@pytest.mark.parametrize("stored", [4, 5, 6], indirect=True)
def test_the_report_counts_the_posts_that_were_there(stored):
    made, home = run("report", "--json").json(), Home(Settings.load())
    decisions = [home.labels.status_of(verdict).decision for [verdict] in query(home, "SELECT id FROM verdicts")]
    assert (made["posts"], made["removed"]) == (len(decisions), decisions.count("block"))
    assert made["removed_by"]["label"] > 0
    assert made["reports"] + made["appeals"] == 1


def test_features_hold_no_pickle(stored):
    home = Home(Settings.load())
    [file, *_] = (stored / "home" / "features").rglob("*.npy")
    key = f"{file.parents[1].name}/{file.stem}"
    assert home.features.get(key).dtype == np.float32
    np.save(file, np.array([{"a": "pickle"}]), allow_pickle=True)
    assert home.features.get(key) is None
    with pytest.raises(ValueError, match="allow_pickle"):
        home.features.put(key, np.array([{"a": "pickle"}]))


@pytest.mark.parametrize("command", ["models list", "serve --port 0 --grpc-port 0", "retrain", "data tidy"])
@pytest.mark.parametrize("newer", ["database", "settings"])
def test_a_newer_releases_home_is_refused_and_left_as_it_is(stored, newer, command):
    with closing(sqlite3.connect(stored / "home" / DATABASE)) as database, database:
        database.execute("PRAGMA journal_mode = WAL")
        if newer == "database":
            database.execute("UPDATE alembic_version SET version_num = '999'")
        else:
            (stored / "home" / "memesift.toml").write_text("format = 2\na_new_setting = true\n")
    before = files(stored / "home")
    ran = run(*command.split())
    assert (ran.code, "newer memesift" in ran.stderr) == (1, True), ran.stderr
    assert files(stored / "home").items() >= before.items()


@pytest.mark.parametrize("stored", [5], indirect=True)
def test_a_postgresql_database_of_revision_5_is_migrated_and_its_labels_still_reach_their_posts(stored, database_url):
    config, tables, engine = Config(), MetaData(), postgres.connect(database_url, patience=60)
    config.set_main_option("script_location", "memesift.store:migrations")
    old = create_engine(f"sqlite:///{stored / 'home' / DATABASE}")
    with engine.begin() as config.attributes["connection"], old.connect() as source:
        command.upgrade(config, "5")
        tables.reflect(source, only=lambda name, _: not name.startswith(("alembic_version", "trigrams")))
        for table in tables.sorted_tables:
            its_rows = [dict(row) for row in source.execute(select(table)).mappings()]
            config.attributes["connection"].execute(insert(table), its_rows)
        for name in ("texts", "events", "audit_log"):
            config.attributes["connection"].execute(text(f"SELECT setval('{name}_id_seq', 1000)"))
    before = rows(stored)
    engine.dispose()

    home = Home(Settings.load(home=stored / "shared", database_url=database_url))
    assert {name: len(query(home, f"SELECT * FROM {name}")) for name in tables.tables} == {
        name: len(before[name]) for name in tables.tables
    }
    assert query(home, "SELECT id FROM events WHERE label IS NOT NULL")
    told(home)
    undo_label(home, history(home, PostSelector(ref="post-200")).in_force.label_id, "admin")
    assert [event[:2] for event in told(home)] == [("post-200", "undone")]
    home.close()
