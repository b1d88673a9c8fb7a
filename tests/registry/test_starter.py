"""A home that an earlier release made, opened by a release with another starter."""

import shutil

import pytest
from huggingface_hub import constants

from memesift.home import Home
from memesift.operations.overview import overview
from memesift.registry.starter import starter_advice
from memesift.schema.settings import Settings
from tests.store.test_stored_homes import FIXTURES
from tests.support.commands import import_labels, run

STYLED_STORM = "\U0001f182\U0001f183\U0001f17e\U0001f181\U0001f17c"


@pytest.fixture
def old_home(tmp_path, monkeypatch, starter):
    shutil.unpack_archive(FIXTURES / "revision-5.zip", tmp_path)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setenv("MEMESIFT_PRECISION", "fp32")
    return Home(Settings.load())


def score(text, *options):
    return run("score", "--text", text, "--json", *options).json()["score"]


def test_the_new_starter_is_stored_once_beside_the_live_version_and_can_be_promoted(old_home):
    assert "memesift models promote starter-2" in run("doctor").stdout
    assert "memesift models promote starter-2" in run("models", "list").ok()
    assert "memesift models promote starter-2" in overview(old_home).starter_advice
    listed = {each["version"]: each["live"] for each in run("models", "list", "--json").json()}
    assert listed == {"starter": False, "1": True, "2": False, "starter-2": False}

    run("models", "promote", "starter-2").ok()
    assert run("score", "--text", "hail", "--json").json()["model_version"] == "starter-2"
    assert starter_advice(old_home) is None
    assert run("models", "prune", "--keep", "0", "--json").json() == {"pruned": ["2"]}
    assert run("models", "rollback", "--json").json()["version"] == "1"


def test_each_version_gets_the_preprocessing_that_it_was_trained_with(old_home):
    assert score(STYLED_STORM, "--model", "starter-2") == score("storm", "--model", "starter-2")
    assert score(STYLED_STORM) == score("unknowable") != score("storm")
    assert run("models", "repeat", "1", "--json").json()["card"]["preprocessing"] == 1


def test_retrain_builds_on_the_new_starter_through_the_gate(old_home, tmp_path):
    import_labels(tmp_path / "trusted.jsonl", range(600, 640), "--trusted")
    turn = run("retrain", "--json").json()
    challenger, starter = (old_home.versions.get(name).card for name in (turn["version"], "starter-2"))
    assert (turn["version"], turn["gate"]["fixed"]["n"] >= 40, challenger.parent) == ("3", True, "1")
    assert challenger.downloads[1] == starter.downloads[1] != old_home.versions.get("1").card.downloads[1]
    assert (challenger.preprocessing, challenger.languages) == (starter.preprocessing, starter.languages)
    assert run("retrain", "--json").json()["outcome"] == "skipped"
