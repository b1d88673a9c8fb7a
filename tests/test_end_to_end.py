"""The whole path, through the real TorchServe."""

import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub

from memesift.v1.moderation_pb2 import ClassifyBatchRequest
from tests.support import memes, tiny
from tests.support.commands import run
from tests.support.service import as_json, as_message, have_ended, serving, wait_until

TRAFFIC = range(300, 308)


@pytest.mark.parametrize(
    ("extractor", "device"),
    [
        ("torchvision", "cpu"),
        pytest.param("detectron2", "cpu", marks=pytest.mark.detectron2),
        pytest.param("torchvision", "cuda", marks=pytest.mark.gpu),
    ],
)
def test_train_serve_retrain_swap_and_roll_back(extractor, device, data, bert, home, tmp_path, monkeypatch):
    monkeypatch.setenv("MEMESIFT_DEVICE", device)
    monkeypatch.setenv("MEMESIFT_GATE_LEAST", "6")
    regions = tiny.detectron2_regions(tmp_path)[0] if extractor == "detectron2" else tiny.MASK_RCNN
    recipe = tiny.write_recipe(tmp_path / "tiny.yaml", bert, regions)

    with serving(tmp_path / "serve.log") as service:
        it_says_how_to_train(service)

        files = ["--train", data / "train.jsonl", "--val", data / "val.jsonl"]
        assert (
            run("train", *files, "--recipe", recipe, "--publish", "--json").json()["card"]["validation"]["auroc"] == 1
        )
        service.wait_for_version("1")
        wait_until(lambda: health(service) == HealthCheckResponse.SERVING)

        first_scores = every_way_gives_the_same_score(service, tmp_path)
        the_metrics_add_up(service)
        assert {each.meme.key for each in home.traffic.kept()} == {memes.meme(seed).key for seed in TRAFFIC}

        turn = run("retrain", "--pool", data / "pool.jsonl", "--dry-run", "--json").json()
        assert (turn["outcome"], turn["selection"]["candidates"]) == ("skipped", len(TRAFFIC))
        with load(service) as versions:
            turn = run("retrain", "--pool", data / "pool.jsonl", "--json").json()
            assert (turn["outcome"], turn["version"]) == ("rejected", "2")  # the live version is already perfect
            run("models", "promote", "2").ok()
            wait_until(lambda: versions[-4:] == ["2"] * 4)
            assert service.metric("live_version") == 2
            wait_until(lambda: len(service.descendants("model_service_worker")) == 1)
            assert service.classify(TRAFFIC[0]).json()["score"] != first_scores[0]

            run("models", "rollback").ok()
            wait_until(lambda: versions[-4:] == ["1"] * 4)
        assert service.classify(TRAFFIC[0]).json()["score"] == pytest.approx(first_scores[0], abs=1e-4)
        assert service.metric("model_loads_total", outcome="ok") == 3

        sigterm_finishes_what_is_in_flight(service)


def health(service):
    return HealthStub(service.channel).Check(HealthCheckRequest(service="memesift.v1.ModerationService")).status


def it_says_how_to_train(service):
    assert service.http.get("/healthz").status_code == 200
    for response in (service.http.get("/readyz"), service.classify(1)):
        assert (response.status_code, response.json()["code"]) == (503, "no_model")
        assert "memesift train" in response.json()["detail"]
    assert "memesift train" in service.log.read_text()
    assert health(service) == HealthCheckResponse.NOT_SERVING


def every_way_gives_the_same_score(service, folder):
    memes.write_set(folder / "traffic.jsonl", TRAFFIC)
    run("score", "--input", folder / "traffic.jsonl", "--output", folder / "scores.csv").ok()
    expected = [float(line.split(",")[1]) for line in (folder / "scores.csv").read_text().splitlines()[1:]]
    assert len(set(expected)) == len(TRAFFIC)
    alone = run("score", folder / f"img/{TRAFFIC[0]:05}.png", "--text", memes.caption(TRAFFIC[0]), "--json").json()
    assert alone["score"] == pytest.approx(expected[0], abs=1e-4)

    def form(seed):
        return service.http.post(
            "/v1/classify", files={"image": memes.picture(seed)}, data={"text": memes.caption(seed)}
        )

    batch = service.http.post("/v1/classify/batch", json={"items": [as_json(seed) for seed in TRAFFIC]}).json()
    messages = [as_message(seed) for seed in TRAFFIC]
    ways = {
        "HTTP batch": [result["score"] for result in batch["results"]],
        "JSON": [service.classify(seed).json()["score"] for seed in TRAFFIC],
        "form": [form(seed).json()["score"] for seed in TRAFFIC],
        "gRPC": [service.grpc.Classify(message).score for message in messages],
        "gRPC batch": [each.score for each in service.grpc.ClassifyBatch(ClassifyBatchRequest(items=messages)).results],
        "gRPC stream": [each.score for each in service.grpc.ClassifyStream(iter(messages))],
    }
    assert ways == dict.fromkeys(ways, pytest.approx(expected, abs=1e-4))
    return expected


def the_metrics_add_up(service):
    count = len(TRAFFIC)
    assert service.metric("requests_total", protocol="http", outcome="ok") == 2 * count + 1
    assert service.metric("requests_total", protocol="grpc", outcome="ok") == 2 * count + 1
    assert service.metric("requests_total", protocol="http", outcome="no_model") == 1
    for each_meme_once in ("score_count", "batch_size_sum", "decisions_total"):
        assert service.metric(each_meme_once) == 6 * count
    assert service.metric("decisions_total", decision="review") == 3 * count
    assert service.metric("stage_seconds_count", stage="queue") == 6 * count
    for stage in ("decode", "score", "look_up", "record", "transport"):
        assert service.metric("stage_seconds_count", stage=stage) == service.metric("batch_size_count") < 6 * count
    assert service.metric("candidates_total", label="hateful") == count / 2
    assert (service.metric("live_version"), service.metric("ready"), service.metric("queue_depth")) == (1, 1, 0)


@contextmanager
def load(service):
    """Sends over both protocols while the block runs, and fails if any request does. Yields who answered each."""
    versions, done = [], threading.Event()

    def send(ask):
        deadline = time.monotonic() + 300
        while not done.wait(0.02) and time.monotonic() < deadline:
            versions.append(ask())

    def over_http():
        return service.classify(TRAFFIC[0]).raise_for_status().json()["model_version"]

    def over_grpc():
        return service.grpc.Classify(as_message(TRAFFIC[1]), timeout=60).model_version

    with ThreadPoolExecutor() as threads:
        senders = [threads.submit(send, ask) for ask in (over_http, over_grpc)]
        try:
            yield versions
        finally:
            done.set()
            for sender in senders:
                sender.result()


def sigterm_finishes_what_is_in_flight(service):
    family = service.descendants()
    assert service.descendants("java")
    over_grpc = service.grpc.ClassifyBatch.future(ClassifyBatchRequest(items=map(as_message, range(400, 464))))
    with ThreadPoolExecutor() as threads:
        items = [as_json(seed) for seed in range(500, 564)]
        over_http = threads.submit(service.http.post, "/v1/classify/batch", json={"items": items})
        wait_until(lambda: service.metric("queue_depth") > 64)
        service.process.send_signal(signal.SIGTERM)
        assert [each["source"] for each in over_http.result().json()["results"]] == ["model"] * 64
    assert [each.source for each in over_grpc.result().results] == ["model"] * 64
    assert service.process.wait(60) == 0
    assert have_ended(family)
