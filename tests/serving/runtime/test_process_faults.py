"""Processes of a real service die, hang and are swamped. The tests share the service, and the last one kills it."""

import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

import grpc
import httpx
import pytest

from memesift.home import Home
from memesift.registry import archive
from memesift.registry.model_store import add_version, verified_archive
from memesift.schema.settings import Settings
from tests.support.service import as_json, as_message, have_ended, serving, wait_until

GPU = "GPU-00000000-0000-0000-0000-000000000000"
WEBHOOK_SECRET = "whsec_" + "c2VjcmV0" * 5
FRAGILE_HANDLER = """
import os
import torch
from memesift.serving.handler import handle as sound

def handle(requests, context):
    if requests is None:
        is_available, seen = torch.cuda.is_available, []
        torch.cuda.is_available = lambda: seen.append(os.environ["CUDA_VISIBLE_DEVICES"]) or is_available()
        sound(requests, context)
        print("CUDA started with", seen[0], flush=True)
        from memesift.scoring.scorer import Scorer
        Scorer.sound, Scorer.score_wordings = Scorer.score_wordings, fragile
        return None
    return sound(requests, context)

def lost_device(*_, **__):
    raise RuntimeError("CUDA error: an illegal memory access was encountered")

def fragile(scorer, wordings):
    for meme in wordings.memes:
        if meme.text == f"break the device of {os.getpid()}":
            torch.ones = type(scorer).sound = lost_device
        if "deadly" in meme.text:
            os.kill(os.getpid(), 9)
        if "unreadable" in meme.text:
            raise ValueError(meme.text)
    return scorer.sound(wordings)
"""


@pytest.fixture(scope="module")
def service(_trained_home, tmp_path_factory):
    """Its live version, 2, dies on one word and fails on another, as a decoder might on some file."""
    folder = shutil.copytree(_trained_home, tmp_path_factory.mktemp("faults") / "home")
    with pytest.MonkeyPatch.context() as patch:
        for name, value in {
            "HOME": folder,
            "DEVICE": "cpu",
            "QUEUE_SIZE": 64,
            "WEBHOOK_SECRET": WEBHOOK_SECRET,
        }.items():
            patch.setenv(f"MEMESIFT_{name}", str(value))
        patch.setenv("CUDA_VISIBLE_DEVICES", GPU)
        home = Home(Settings.load())
        first = home.versions.get()
        with archive.unpacked(verified_archive(home, first)) as files, pytest.MonkeyPatch.context() as packing:
            (files / archive._HANDLER).unlink()
            shutil.rmtree(files / "MAR-INF")
            packing.setattr(archive, "_HANDLER_SOURCE", FRAGILE_HANDLER)
            add_version(home, files, first.card, [], "fragile", live=True)
        with serving(folder.parent / "serve.log") as running:
            running.home = home
            yield running


@pytest.fixture(autouse=True)
def _ready(service):
    service.wait_for_version("2")


@contextmanager
def held_up(service, items):
    """Sends a batch to a worker that is paused. Yields the worker, and the future of the batch's results."""
    worker = service.worker()
    worker.suspend()
    with ThreadPoolExecutor() as threads:
        try:
            results = threads.submit(classify_batch, service, items)
            wait_until(lambda: service.metric("queue_depth") == len(items) - 16)
            yield worker, results
        finally:
            if not have_ended([worker]):
                worker.resume()


def classify_batch(service, items):
    return service.http.post("/v1/classify/batch", json={"items": items}, timeout=600).json()["results"]


def texts(count):
    return [{"text": "hail" if n % 2 else "sunny", "ref": str(n)} for n in range(count)]


def assert_all_scored(results, count):
    assert [(each["ref"], each.get("model_version")) for each in results] == [(str(n), "2") for n in range(count)]


def assert_it_says_it_is_not_ready(service):
    wait_until(lambda: service.http.get("/readyz").status_code == 503)
    refused = service.classify(1)
    assert (refused.status_code, refused.headers["retry-after"]) == (503, "5")
    assert (service.http.get("/healthz").status_code, service.metric("ready")) == (200, 0)


def our_torchserve(service):
    """Its addresses and tokens, from its private folder."""
    folder = Path(service.jvm().cwd())
    properties = dict(line.split("=", 1) for line in (folder / "config.properties").read_text().splitlines())
    return properties, json.loads((folder / "key_file.json").read_text())


def get(url, token=None):
    return httpx.get(url, headers={"Authorization": f"Bearer {token}"} if token else {}, trust_env=False, timeout=60)


def test_a_gpu_that_is_named_by_its_uuid_reaches_the_worker(service):
    wait_until(lambda: f"CUDA started with {GPU}" in (service.home.logs / "torchserve.log").read_text(), seconds=30)


def test_a_heavy_request_is_split_and_answered_in_order(service):
    batches = service.metric("batch_size_count")
    items = [{"text": f"{n} " + "warm " * 1000, "ref": str(n)} for n in range(5)]
    assert_all_scored(classify_batch(service, items), 5)
    assert service.metric("batch_size_count") - batches == 5


def test_a_full_queue_turns_callers_away_while_health_and_metrics_answer(service):
    with held_up(service, texts(64)) as (worker, results), ThreadPoolExecutor() as threads:
        more = threads.submit(classify_batch, service, texts(16))
        try:
            wait_until(lambda: service.metric("queue_depth") == 64)
            refused = service.classify(1)
            assert (refused.status_code, refused.json()["code"]) == (429, "overloaded")
            assert refused.headers["retry-after"] == "1"
            with pytest.raises(grpc.RpcError) as failure:
                service.grpc.Classify(as_message(1))
            assert failure.value.code() == grpc.StatusCode.RESOURCE_EXHAUSTED
            assert dict(failure.value.trailing_metadata())["retry-after"] == "1"
            assert [service.http.get(route).status_code for route in ("/healthz", "/readyz")] == [200, 200]
        finally:
            worker.resume()
    assert_all_scored(results.result(), 64)
    assert_all_scored(more.result(), 16)


def test_a_killed_worker_comes_back_and_loses_no_meme(service):
    with held_up(service, texts(20)) as (worker, results):
        worker.kill()
        assert_it_says_it_is_not_ready(service)
    assert_all_scored(results.result(), 20)


def test_only_the_meme_that_kills_the_worker_is_refused_and_it_gets_no_third_chance(service):
    deaths, deadly = service.metric("failed_batches_total"), {"text": "deadly confidential"}
    *others, culprit = classify_batch(service, [*texts(2), deadly])
    assert_all_scored(others, 2)
    assert (culprit["error"]["status"], culprit["error"]["code"]) == (422, "unscorable")
    service.wait_for_version("2")
    assert service.http.post("/v1/classify", json=deadly).json()["code"] == "unscorable"
    assert service.metric("failed_batches_total") - deaths == 2


def test_a_worker_whose_device_breaks_is_replaced_and_loses_no_meme(service):
    broken = service.worker()
    assert_all_scored(
        classify_batch(service, [*texts(2), {"text": f"break the device of {broken.pid}", "ref": "2"}]), 3
    )
    assert have_ended([broken])
    assert "illegal memory access" in (service.home.logs / "torchserve.log").read_text()


def test_a_killed_jvm_comes_back_and_loses_no_meme_and_no_label(service):
    verdict = service.classify(310).json()
    with held_up(service, texts(20)) as (worker, results):
        service.jvm().kill()
        assert_it_says_it_is_not_ready(service)
        service.label(verdict, hateful=True).raise_for_status()
        wait_until(lambda: have_ended([worker]))
    assert_all_scored(results.result(), 20)
    assert (verdict["decision"], service.classify(310).json()["decision"]) == ("allow", "block")


def test_torchserve_is_reachable_only_on_loopback_and_with_its_token(service):
    properties, tokens = our_torchserve(service)
    listening = [each for process in service.descendants() for each in process.net_connections() if not each.raddr]
    assert {each.laddr.ip.removeprefix("::ffff:") for each in listening} == {"127.0.0.1"}
    for kind, route in (("inference", "/ping"), ("management", "/models")):
        url = properties[f"{kind}_address"] + route
        assert [get(url, token).is_success for token in (None, "mistaken", tokens[kind]["key"])] == [False, False, True]
    for kind, method in (
        ("inference", "InferenceAPIsService/Ping"),
        ("management", "ManagementAPIsService/ListModels"),
    ):
        address = f"127.0.0.1:{properties[f'grpc_{kind}_port']}"
        with grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)]) as channel:
            with pytest.raises(grpc.RpcError) as failure:
                channel.unary_unary(f"/org.pytorch.serve.grpc.{kind}.{method}")(b"", timeout=60)
            assert "Token Authorization failed" in failure.value.details()
    assert Path(service.jvm().cwd()).stat().st_mode & 0o077 == 0


def test_no_log_holds_a_meme_or_a_key(service):
    sent = as_json(311) | {"text": "unreadable confidential"}
    assert service.http.post("/v1/classify", json=sent).status_code == 500
    assert service.http.post("/v1/classify", json=as_json(311) | {"text": "confidential"}).is_success
    wait_until(lambda: "ValueError" in (service.home.logs / "torchserve.log").read_text())
    logs = "".join(path.read_text() for path in (service.log, *service.home.logs.iterdir()))
    tokens = [each["key"] for each in our_torchserve(service)[1].values()]
    assert [each for each in ("confidential", sent["image"][50:90], WEBHOOK_SECRET, *tokens) if each in logs] == []


def test_a_token_outlasts_the_service_and_one_that_ends_anyway_costs_no_meme(service):
    properties, tokens = our_torchserve(service)
    for kind in ("inference", "management"):
        assert datetime.fromisoformat(tokens[kind]["expiration time"]) > datetime.now(UTC) + timedelta(days=3650)
    restarts = service.metric("torchserve_restarts_total")
    # Asking for a new token ends the old one, which TorchServe then treats as expired.
    get(f"{properties['management_address']}/token?type=inference", tokens["API"]["key"]).raise_for_status()
    assert_all_scored(classify_batch(service, texts(2)), 2)
    assert service.metric("torchserve_restarts_total") == restarts + 1


def test_a_killed_gateway_leaves_nothing_behind_and_the_next_has_its_labels(service, tmp_path, monkeypatch):
    family, scratch = service.descendants(), service.jvm().cwd()
    label = service.label(service.classify(312).json(), hateful=True).json()
    service.process.kill()
    wait_until(lambda: have_ended(family))
    assert not os.path.lexists(scratch)

    monkeypatch.setenv("MEMESIFT_HOME", str(service.home.settings.home))
    with serving(tmp_path / "again.log", "--port", str(service.http.base_url.port)) as again:
        again.wait_for_version("2")
        assert again.classify(312).json()["label_id"] == label["label_id"]
