"""Each policy has its own labels, retrain, versions and rollback."""

import csv
import json
import zipfile

import pyarrow.parquet
import pytest

from memesift.cli.options import open_home
from memesift.operations.overview import overview
from memesift.registry.archive import unpacked
from memesift.registry.model_store import archive_path
from memesift.schema.errors import ModelError
from memesift.schema.retrain import RetrainResult
from memesift.scoring.journal import Journal
from memesift.scoring.local import LocalScorer
from memesift.scoring.scorer import Scorer
from memesift.serving.worker import loading
from memesift.serving.worker.pipeline import Pipeline
from memesift.training.retrain.run import Retrain
from tests.support import memes, tiny_classifier
from tests.support.commands import run
from tests.support.homes import query
from tests.support.policies import SUNSHINE, add_policy, label_all

ITS = ("--policy", SUNSHINE)
LABELLED = range(300, 360)


@pytest.fixture
def home(starter, monkeypatch):
    monkeypatch.setenv("MEMESIFT_GATE_LEAST", "4")
    home = open_home()
    add_policy(home, "other", "a cat")
    return home


def states(*policy):
    return {each["version"]: each["state"] for each in run("models", "list", *policy, "--json").json()}


def test_a_rule_goes_through_labels_a_retrain_and_a_rollback_and_no_other_policy_changes(either_store, home, tmp_path):
    def served():
        return [each.policies for each in pipeline.run([memes.submission(500), memes.submission(501)]).results]

    def others():
        kept = [{name: each[name] for name in ("hate", "other")} for each in served()]
        return kept, overview(home).versions, overview(home, "other").versions

    add_policy(home, examples=range(400, 408))
    pipeline = Pipeline(Scorer.from_home(home), home.settings, home)
    by_its_words, before = served(), others()
    assert "more violating and" in run("retrain", *ITS).ok()
    assert query(home, "SELECT DISTINCT policy FROM reviews WHERE kind = 'lesson'") == [(SUNSHINE,)]

    label_all(home, LABELLED)
    turn = run("retrain", *ITS, "--json").json()
    assert (turn["outcome"], turn["version"], "hateful" in turn["reason"]) == ("promoted", "1", False), turn["reason"]
    assert [(each[SUNSHINE].model_version, each[SUNSHINE].violates) for each in served()] == [("1", True), ("1", False)]
    assert (states(*ITS), others()) == ({"starter": "stored", "1": "live"}, before)
    version = home.versions.of(SUNSHINE).get()
    assert (version.card.policy, version.card.revision, version.card.recipe.rule) == (SUNSHINE, 1, "sunny warm")
    assert {memes.meme(400).key, memes.meme(300).key} <= {each.meme.key for each in home.versions.examples("1")}
    scored = run("score", "--text", "sunny", "--json").json()
    assert scored["policies"][SUNSHINE]["model_version"] == "1"
    assert "violating" in run("models", "show", *ITS).ok()

    for wrong in ((), ("--policy", "other")):
        assert f"belongs to the policy {SUNSHINE}" in run("models", "promote", "1", *wrong).stderr
        assert run("models", "prune", "--keep", 0, *wrong, "--json").json() == {"pruned": []}
    with unpacked(archive_path(home, "1")) as folder, pytest.raises(ModelError, match="`score` is about hate"):
        loading.load(folder, None)
    if not home.bucket:
        run("data", "backup", tmp_path / "backup.zip").ok()
        assert "model_store/memesift-1.mar" in zipfile.ZipFile(tmp_path / "backup.zip").namelist()

    add_policy(home, rule="warm again", examples=range(400, 408))
    assert served()[0][SUNSHINE].model_version == "1"
    again = run("retrain", *ITS, "--json").json()
    card = home.versions.of(SUNSHINE).get(again["version"]).card
    assert (card.revision, card.recipe.rule) == (2, "warm again")

    add_policy(home, examples=range(400, 408))
    while home.versions.of(SUNSHINE).live() != "starter":
        run("models", "rollback", *ITS).ok()
    assert (served(), others(), states(*ITS)["1"]) == (by_its_words, before, "rolled back")
    assert "No version" in run("models", "rollback", *ITS).stderr
    assert run("models", "runs", "--json").json() == []


def test_an_untrained_policy_shows_none_of_the_starters_figures(home):
    shown, page = run("models", "show", "--policy", "other", "--json").json(), overview(home, "other")
    assert (shown["version"], shown["state"], shown["card"]["validation"]["auroc"]) == ("starter", "live", None)
    assert (page.dial, page.versions[0].is_measured, page.rollback_to) == (None, False, None)
    for command in ("show", "list"):
        assert (
            f"{home.versions.get().card.validation.auroc:.3f}" not in run("models", command, "--policy", "other").ok()
        )


@pytest.mark.parametrize("command", ["models list", "models rollback", "models runs", "retrain"])
def test_an_unknown_policy_is_refused(home, command):
    ran = run(*command.split(), "--policy", "nothing")
    assert (ran.code, "There is no policy 'nothing'" in ran.stderr) == (1, True)


def test_retrain_gives_hates_result_on_top_and_one_failure_stops_no_other_policy(home, monkeypatch):
    add_policy(home)
    assert "policies" not in run("retrain", "--json").json()  # as they have no labels
    for name in ("other", SUNSHINE):
        label_all(home, [300], name)
    usual = Retrain.run
    with monkeypatch.context() as patch:
        patch.setattr(Retrain, "run", lambda turn: 1 / 0 if turn.policy.name == "other" else usual(turn))
        ran = run("retrain", "--json")
    [line] = ran.stdout.splitlines()
    outcomes = {name: each["outcome"] for name, each in json.loads(line)["policies"].items()}
    assert (ran.code, outcomes) == (1, {"other": "failed", SUNSHINE: "skipped"})
    assert "more hateful" in RetrainResult.model_validate_json(line).reason
    assert list(run("retrain", "--json").json()["policies"]) == ["other"]
    assert run("retrain", "--json").json().keys() == RetrainResult.model_fields.keys()
    add_policy(home)
    assert run("retrain").ok().splitlines()[1].startswith(f"{SUNSHINE}: Skipped.")


def test_a_challenger_is_rejected_if_its_policy_was_revised_while_it_trained(home, monkeypatch):
    def revised_first(*arguments):
        add_policy(home, rule="a dog")
        return usual(*arguments)

    usual = Retrain._publish
    monkeypatch.setattr(Retrain, "_publish", revised_first)
    add_policy(home)
    label_all(home, LABELLED)
    turn = run("retrain", *ITS, "--json").json()
    assert (turn["outcome"], "was revised" in turn["reason"], states(*ITS)["starter"]) == ("rejected", True, "live")


def test_labels_calibrate_a_classifier_and_a_rollback_needs_no_starter(trained, tmp_path, monkeypatch):
    monkeypatch.setenv("MEMESIFT_GATE_LEAST", "4")
    classifier = tiny_classifier.save_text_classifier(tmp_path / "classifier")
    add_policy(trained, model={"name": str(classifier), "labels": ["fine"]})
    label_all(trained, LABELLED)
    turn = run("retrain", *ITS, "--json").json()
    assert (turn["outcome"], turn["version"]) == ("promoted", "2"), turn["reason"]
    card = trained.versions.of(SUNSHINE).get().card
    assert card.calibration.slope != 1
    assert card.held_out.n == len(LABELLED) - turn["selection"]["held_back"]
    assert run("models", "rollback", *ITS, "--json").json()["version"] == "starter"
    assert trained.versions.live() == "1"


def test_train_and_evaluate_take_a_policy(home, tmp_path):
    add_policy(home)
    train, val = (memes.write_set(tmp_path / f"{at}.jsonl", range(at, at + 24), flipped=True) for at in (0, 100))
    assert run("evaluate", val, *ITS, "--json").json()["version"] == "starter"
    assert f"promote 1 --policy {SUNSHINE}" in run("train", "--train", train, "--val", val, *ITS).ok()
    assert (states(*ITS), states()) == ({"starter": "live", "1": "stored"}, {"starter": "live"})
    report = tmp_path / "report.html"
    said = run("evaluate", val, *ITS, "--model", 1, "--against", "starter", "--report", report).ok()
    assert "12 of them violating" in said
    assert "hateful" not in (said + report.read_text()).lower()
    assert LocalScorer("1").classify(text="sunny").policies[SUNSHINE].model_version == "1"
    assert run("models", "repeat", "1", *ITS, "--json").json()["card"]["policy"] == SUNSHINE


def test_a_file_gets_columns_for_each_policy_and_a_resumed_run_mixes_no_rules(home, data, tmp_path, monkeypatch):
    def score(name):
        return run("score", "--input", data / "pool.jsonl", "--output", tmp_path / name)

    def stops_after_two(journal, fields):
        if journal.rows == 2:
            raise ModelError("It is stopped.")
        add(journal, fields)

    add = Journal.add
    with monkeypatch.context() as patch:
        patch.setattr(Journal, "add", stops_after_two)
        assert score("out.csv").code == 1
    add_policy(home, "other", "sunny warm")
    for name in ("out.csv", "out.parquet"):
        score(name).ok()
    expected = LocalScorer().classify_batch(
        {"image": memes.picture(seed), "text": memes.caption(seed)} for seed in range(200, 206)
    )
    with (tmp_path / "out.csv").open() as file:
        tables = [list(csv.DictReader(file)), pyarrow.parquet.read_table(tmp_path / "out.parquet").to_pylist()]
    for table in tables:
        scores = [each.policies["other"].score for each in expected]
        assert [float(row["other.score"]) for row in table] == pytest.approx(scores, rel=1e-4)
        decisions = [(each.decision, each.policies["hate"].decision) for each in expected]
        assert [(row["decision"], row["hate.decision"]) for row in table] == decisions
