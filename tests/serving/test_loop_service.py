"""People's side of the service, through the real TorchServe."""

import base64
import math

import grpc
import pytest

from memesift.inputs.pictures import render_for_viewer
from memesift.operations.replicas import running_replicas
from memesift.registry.model_store import LOCK, add_version, archive_path
from memesift.v1.moderation_pb2 import LabelRequest
from tests.support import memes
from tests.support.priority import keep_priority
from tests.support.service import as_json, as_message, serving, wait_until
from tests.support.traffic import recompressed


def test_labels_act_at_once_and_the_schedule_learns_from_them(weak, tmp_path, monkeypatch):
    monkeypatch.setenv("MEMESIFT_MAX_FLAGGED", "0")
    keep_priority(tmp_path, monkeypatch)
    with serving(tmp_path / "serve.log", "--retrain-every", "5s") as service:
        service.wait_for_version("1")
        a_label_acts_on_copies_until_it_is_undone(service)
        a_report_is_queued_asked_and_answered(service)
        mistakes_are_named(service)

        for seeds in (range(400, 450), range(450, 500)):
            verdicts = service.http.post("/v1/classify/batch", json={"items": [*map(as_json, seeds)]}).json()["results"]
            for seed, verdict in zip(seeds, verdicts, strict=True):
                service.grpc.Label(
                    LabelRequest(id=verdict["id"], hateful=memes.is_hateful(seed), image=memes.picture(seed))
                )
        wait_until(lambda: service.classify(601).json()["model_version"] != "1", 240)
        wait_until(lambda: service.metric("retrains_total", outcome="promoted"))
        assert service.metric("retrain_last_success_timestamp_seconds") > 0
        assert math.isnan(service.metric("audited_precision"))
        a_version_that_fails_to_load_is_not_shown_as_live(service, weak, tmp_path)
    assert running_replicas(weak.blobs) == []


def a_version_that_fails_to_load_is_not_shown_as_live(service, home, tmp_path):
    def states():
        return {each["version"]: each["state"] for each in service.http.get("/review/api/models").json()["versions"]}

    wait_until(lambda: "live" in states().values() and running_replicas(home.blobs))
    (empty := tmp_path / "no weights").mkdir()
    with home.lock(LOCK):
        good = home.versions.get()
        broken = add_version(home, empty, good.card, [], "broken", live=False).version
        archive_path(home, broken).unlink()
        home.versions.make_live(broken)
    wait_until(lambda: states()[broken] == "failed to load")
    assert states()[good.version] == "answering"


def a_label_acts_on_copies_until_it_is_undone(service):
    def copy(text=None):
        return service.http.post(
            "/v1/classify", files={"image": recompressed(300)}, data={"text": text or memes.caption(300)}
        ).json()

    verdict = service.classify(300, ref="post-1").json()
    given = service.http.post("/v1/labels", json={"id": verdict["id"], "hateful": True}).json()
    again = copy()
    assert [again[name] for name in ("source", "hateful", "decision", "label_id")] == [
        "review",
        True,
        "block",
        given["label_id"],
    ]
    over_grpc = service.grpc.Classify(as_message(300))
    assert (over_grpc.label_id, over_grpc.score) == (given["label_id"], pytest.approx(verdict["score"]))
    assert copy("other words")["source"] == "model"

    service.http.delete(f"/v1/labels/{given['label_id']}", params={"who": "a"}).raise_for_status()
    assert copy()["source"] == "model"
    found = service.http.get("/v1/verdicts", params={"ref": "post-1"}).json()
    assert (found["id"], found["in_force"], found["labels"][0]["undone_by"]) == (verdict["id"], None, "a")


def a_report_is_queued_asked_and_answered(service):
    service.classify(302, ref="post-2")
    report = {"ref": "post-2", "context": "aimed at me"}
    assert service.http.post("/v1/reviews", json=report).json()["status"] == "picture_needed"
    assert (
        service.http.post("/v1/reviews", data=report, files={"image": memes.picture(302)}).json()["status"] == "queued"
    )
    assert service.metric("review_queue_size", kind="report") == 1
    assert service.metric("review_queue_age_seconds", kind="report") > 0

    question = service.http.post("/v1/reviews/next", json={"who": "a"}).json()
    assert (question["context"], "score" in question) == (["aimed at me"], False)
    picture = service.http.get(f"/v1/reviews/{question['review']}/picture")
    assert (picture.content, picture.headers["content-type"]) == render_for_viewer(memes.picture(302))
    assert service.grpc.Label(LabelRequest(review=question["review"], hateful=False, who="a")).ref == "post-2"
    assert service.http.post("/v1/reviews/next", json={"who": "a"}).status_code == 204
    assert service.http.get("/v1/reviews").json()["waiting"]["report"]["size"] == 0

    service.http.post("/v1/reviews", json={"ref": "post-2", "kind": "appeal"}).raise_for_status()
    refused = service.http.post("/v1/labels", data={"ref": "post-2", "hateful": "false", "who": "a"})
    assert (refused.status_code, refused.json()["code"]) == (409, "same_moderator")
    seen = service.http.get("/v1/labels/preview", params={"ref": "post-2", "who": "b"}).json()
    answer = {"ref": "post-2", "hateful": False, "who": "b", "seen_until": seen["as_of"]}
    for more, scope in (({}, "post"), ({"clear_meme": True, "idempotency_key": "k"}, "meme")):
        given = service.grpc.Label(LabelRequest(**answer, **more))
        assert (given.source, given.scope) == ("appeal", scope)
        service.http.delete(f"/v1/labels/{given.label_id}").raise_for_status()


def mistakes_are_named(service):
    not_a_picture = base64.b64encode(b"no").decode()
    responses = [
        service.http.post("/v1/labels", json={"id": "nothing", "hateful": True}),
        service.http.post("/v1/labels", json={"ref": "post-1", "hateful": True, "image": not_a_picture}),
        service.http.post("/v1/labels", content="{"),
        service.http.get("/v1/verdicts"),
        service.http.delete("/v1/labels/one"),
    ]
    codes = ["not_found", "bad_picture", "malformed_request", "bad_input", "bad_input"]
    assert [each.json()["code"] for each in responses] == codes
    for request, code in [
        (LabelRequest(ref="post-1"), "INVALID_ARGUMENT"),
        (LabelRequest(id="x", hateful=False), "NOT_FOUND"),
    ]:
        with pytest.raises(grpc.RpcError) as failure:
            service.grpc.Label(request)
        assert failure.value.code().name == code
