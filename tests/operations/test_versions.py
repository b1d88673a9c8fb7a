from datetime import UTC, datetime

import pytest

from memesift.operations import replicas
from memesift.operations.replicas import report_replica
from memesift.registry.model_store import add_version, archive_path
from memesift.schema.retrain import RetrainRun
from memesift.schema.version import Replica
from tests.support.commands import run

pytestmark = pytest.mark.usefixtures("either_store")


@pytest.fixture
def five_versions(trained, tmp_path):
    (tmp_path / "files").mkdir()
    card, examples = trained.versions.get().card, trained.versions.examples("1")
    for number in range(4):
        add_version(trained, tmp_path / "files", card, examples, str(number), live=False)
    return trained


def models(*arguments):
    return run("models", *arguments, "--json").json()


def test_each_rollback_undoes_one_more_promotion(five_versions):
    for version in "4233":
        assert models("promote", version)["live"]
    assert [each["version"] for each in models("list") if each["live"]] == ["3"]
    assert [models("rollback")["version"] for _ in range(3)] == ["2", "4", "1"]
    ran = run("models", "rollback")
    assert ran.code == 1
    assert "before version 1" in ran.stderr


def test_pruning_spares_the_newest_the_live_one_and_its_fallback(five_versions):
    for version in "342":
        models("promote", version)
    assert models("prune", "--keep", 1) == {"pruned": ["1", "3"]}
    left = {f"model_store/memesift-{number}.mar" for number in (2, 4, 5)}
    assert {each.name for each in five_versions.blobs.under("model_store")} == left
    assert {f"model_store/{path.name}" for path in five_versions.model_store.iterdir()} == left
    assert "was pruned" in run("models", "promote", "3").stderr
    assert models("rollback")["version"] == "4"
    assert five_versions.versions.next_version() == "6"


def test_a_damaged_archive_cannot_be_made_live(five_versions):
    archive_path(five_versions, "2").unlink()
    five_versions.blobs.write("model_store/memesift-2.mar", b"PK")
    assert run("models", "promote", "2").code == 1
    assert five_versions.versions.live() == "1"


@pytest.mark.embedded
@pytest.mark.usefixtures("trained")
def test_people_can_read_the_list_and_the_card():
    assert run("models", "list").ok().splitlines()[1].split()[:3] == ["1", "live", "tiny"]
    assert "train.jsonl, val.jsonl" in run("models", "show").ok()
    assert "There is no version 9. This home has: 1." in run("models", "show", "9").stderr


def states():
    return [each["state"] for each in models("list")]


def test_a_rollback_that_names_its_version_goes_nowhere_else(five_versions):
    for version in "23":
        models("promote", version)
    assert "would make version 2 live" in run("models", "rollback", "1").stderr
    assert models("rollback", "2")["version"] == "2"
    assert (run("models", "rollback", "2").code, five_versions.versions.live()) == (1, "2")
    assert states() == ["stored", "live", "rolled back", "stored", "stored"]


def test_the_list_shows_what_replicas_answer_with_until_they_fall_silent(five_versions, monkeypatch):
    models("promote", "2")
    report_replica(five_versions.blobs, "a", Replica(host="first", answering="2"))
    report_replica(five_versions.blobs, "b", Replica(host="second", answering=None))
    assert states()[:2] == ["stored", "loading"]
    report_replica(five_versions.blobs, "b", Replica(host="second", answering="1", failed=["2"]))
    assert states()[:2] == ["answering", "failed to load"]
    assert "failed to load on second, where version 1 answers" in run("models", "list").ok()
    assert "Version 2 (failed to load)" in run("models", "show").ok()
    monkeypatch.setattr(replicas, "_SILENT_AFTER", -1)
    assert states()[:2] == ["stored", "live"]


def test_a_turn_is_running_only_while_its_process_holds_the_lock(five_versions):
    with five_versions.lock("turn"):
        five_versions.retrain_runs.start(RetrainRun(started_at=datetime.now(UTC), live="1", seed=0, settings={}))
        assert run("models", "runs").ok().strip().endswith("running")
    assert "failed: It was killed" in run("models", "runs").ok()
    assert five_versions.retrain_runs.outcomes() == {"failed": 1}
