"""The disk, the database and the archives fail under a real service, which the tests share."""

import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from zipfile import ZipFile

import grpc
import psutil
import pytest

from memesift.home import Home
from memesift.registry.model_store import add_version, archive_path
from memesift.schema.settings import Settings
from memesift.v1.moderation_pb2 import LabelRequest
from tests.support import memes
from tests.support.commands import killed_at, run
from tests.support.service import as_json, serving, wait_until


@pytest.fixture(scope="module")
def service(_trained_home, tmp_path_factory):
    folder = shutil.copytree(_trained_home, tmp_path_factory.mktemp("faults") / "home")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MEMESIFT_HOME", str(folder))
        patch.setenv("MEMESIFT_DEVICE", "cpu")
        with serving(folder.parent / "serve.log") as running:
            running.folder = folder
            yield running


@pytest.fixture(autouse=True)
def home(service, monkeypatch, _never_the_real_home):
    monkeypatch.setenv("MEMESIFT_HOME", str(service.folder))
    service.wait_for_version("1")
    return Home(Settings.load())


def assert_unavailable(response, cause):
    assert (response.status_code, response.json()["code"]) == (503, "store_unavailable")
    assert response.headers["retry-after"] == "5"
    assert cause in response.json()["detail"]
    assert " /" not in response.json()["detail"], "It names a path."


def outcome(service, seed):
    verdict = service.classify(seed).raise_for_status().json()
    return verdict["decision"], verdict["warnings"]


def blocked_by_a_person(service, seed):
    """A meme that the model allows. Returns its verdict."""
    verdict = service.classify(seed).json()
    assert verdict["decision"] == "allow"
    service.label(verdict, hateful=True).raise_for_status()
    return verdict


@contextmanager
def no_room(processes):
    """No byte can be written to any file, their logs included."""
    limits = [process.rlimit(psutil.RLIMIT_FSIZE) for process in processes]
    for process, (_, hard) in zip(processes, limits, strict=True):
        process.rlimit(psutil.RLIMIT_FSIZE, (0, hard))
    try:
        yield
    finally:
        for process, limit in zip(processes, limits, strict=True):
            process.rlimit(psutil.RLIMIT_FSIZE, limit)


def wait_for_a_failed_load(service, act):
    failed = service.metric("model_loads_total", outcome="failed")
    act()
    wait_until(lambda: service.metric("model_loads_total", outcome="failed") > failed)


def test_a_killed_retrain_leaves_a_half_written_archive_that_harms_nothing(service, home, data, monkeypatch):
    monkeypatch.setenv("MEMESIFT_GATE_LEAST", "6")
    retrain = ["retrain", "--pool", data / "pool.jsonl", "--json"]
    killed_at(ZipFile, "write", *retrain)
    assert [path.suffix for path in sorted(home.model_store.iterdir())] == [".partial", ".mar"]
    assert service.classify(1).json()["model_version"] == home.versions.live() == "1"

    assert run(*retrain).json()["version"] == "2"
    assert service.metric("retrains_total", outcome="failed") == 1
    assert [path.suffix for path in home.model_store.iterdir()] == [".mar", ".mar"]


@pytest.mark.skipif(not hasattr(psutil, "RLIMIT_FSIZE"), reason="needs Linux")
def test_on_a_full_disk_memes_are_scored_and_labels_act_but_none_is_acknowledged(service, home):
    verdict = blocked_by_a_person(service, 320)
    with no_room([psutil.Process(service.process.pid), service.jvm(), service.worker()]):
        assert outcome(service, 320) == ("block", ["not_stored"])
        assert outcome(service, 321) == ("review", ["not_stored"])
        assert_unavailable(service.label(verdict, hateful=False), "disk is full")
        with pytest.raises(grpc.RpcError) as failure:
            service.grpc.Label(LabelRequest(id=verdict["id"], hateful=False), timeout=30)
        assert (failure.value.code(), " /" in failure.value.details()) == (grpc.StatusCode.UNAVAILABLE, False)
        assert service.metric("ready") == 1
    assert outcome(service, 320) == ("block", [])
    service.label(verdict, hateful=False).raise_for_status()
    assert outcome(service, 320) == ("allow", [])


def test_while_the_database_is_locked_labels_act_and_those_that_wait_hold_nothing_else_up(service, home):
    verdict = blocked_by_a_person(service, 322)
    with closing(sqlite3.connect(service.folder / "memesift.db")) as holder, ThreadPoolExecutor(40) as threads:
        holder.execute("BEGIN IMMEDIATE")
        waiting = [threads.submit(service.label, verdict, hateful=False) for _ in range(40)]
        assert service.metric("ready") == 1
        assert outcome(service, 322) == ("block", ["not_stored"])
        for each in waiting:
            assert_unavailable(each.result(), "locked")
    assert outcome(service, 322) == ("block", [])


def test_while_the_database_is_gone_nothing_is_allowed_and_no_new_one_takes_its_place(service):
    verdict, database = blocked_by_a_person(service, 324), service.folder / "memesift.db"
    away = database.rename(service.folder / "away")
    try:
        assert outcome(service, 324) == outcome(service, 326) == ("review", ["labels_unavailable", "not_stored"])
        assert_unavailable(service.label(verdict, hateful=False), "gone")
        assert_unavailable(service.http.get("/v1/verdicts", params={"id": verdict["id"]}), "gone")
        assert service.metric("ready") == 1
        second = run("serve", "--port", 0, "--grpc-port", 0)
        assert (second.code, "Restore it from a backup" in second.stderr) == (1, True)

        service.jvm().kill()
        wait_until(lambda: "database" in service.http.get("/readyz").json().get("detail", ""))
        assert (service.classify(324).status_code, database.exists()) == (503, False)
    finally:
        away.rename(database)
    service.wait_for_version("1")
    assert [outcome(service, seed) for seed in (324, 326)] == [("block", []), ("allow", [])]


def test_a_version_that_fails_to_load_leaves_the_old_one_answering(service, home, tmp_path):
    (empty := tmp_path / "no weights").mkdir()
    wait_for_a_failed_load(service, lambda: add_version(home, empty, home.versions.get().card, [], "broken", live=True))
    assert service.http.get("/readyz").json()["model_version"] == service.classify(1).json()["model_version"] == "1"
    wait_until(lambda: f"Version {home.versions.live()} cannot be loaded" in service.log.read_text())
    run("models", "rollback").ok()


def test_a_damaged_archive_is_passed_over_even_after_a_restart_and_goes_live_once_it_is_restored(service, home):
    path = archive_path(home, "2")
    whole = path.read_bytes()
    middle = len(whole) // 2
    path.write_bytes(whole[:middle] + bytes([whole[middle] ^ 1]) + whole[middle + 1 :])
    wait_for_a_failed_load(service, lambda: home.versions.make_live("2"))
    assert service.classify(1).json()["model_version"] == "1"

    path.write_bytes(whole[:middle])
    service.jvm().kill()
    wait_until(lambda: service.http.get("/readyz").status_code == 503)
    service.wait_for_version("1")
    assert "is not as it was written" in service.log.read_text()

    path.write_bytes(whole)
    service.wait_for_version("2")
    assert service.http.post("/v1/classify", json=as_json(1)).json()["hateful"] == memes.is_hateful(1)
