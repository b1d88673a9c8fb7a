"""A real `memesift serve`, on free loopback ports."""

import base64
import json
import subprocess
import sys
import time
from contextlib import contextmanager

import grpc
import httpx
import psutil
from prometheus_client.parser import text_string_to_metric_families

from memesift.v1.moderation_pb2 import ClassifyRequest
from memesift.v1.moderation_pb2_grpc import ModerationServiceStub
from tests.support import memes


def as_json(seed, **more):
    return {"image": base64.b64encode(memes.picture(seed)).decode(), "text": memes.caption(seed), **more}


def as_message(seed, **more):
    return ClassifyRequest(image=memes.picture(seed), text=memes.caption(seed), **more)


def wait_until(condition, seconds=120):
    """Polls until the condition holds, ever less often, because polling takes CPU from what it waits for."""
    began = time.monotonic()
    while not (result := condition()):
        waited = time.monotonic() - began
        assert waited < seconds, "It did not happen in time."
        time.sleep(min(0.05 + waited / 30, 0.5))
    return result


def have_ended(processes):
    def ended(process):
        try:
            return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return all(map(ended, processes))


class RunningService:
    def __init__(self, process, log):
        addresses = json.loads(process.stdout.readline() or "null")
        assert addresses, log.read_text()
        self.process, self.log = process, log
        self.http = httpx.Client(base_url=addresses["http"], timeout=60, trust_env=False)
        self.channel = grpc.insecure_channel(addresses["grpc"], [("grpc.enable_http_proxy", 0)])
        self.grpc = ModerationServiceStub(self.channel)

    def classify(self, seed, **more):
        return self.http.post("/v1/classify", json=as_json(seed, **more))

    def wait_for_version(self, version):
        wait_until(lambda: self.http.get("/readyz").json().get("model_version") == version)

    def metric(self, name, **labels):
        families = text_string_to_metric_families(self.http.get("/metrics").text)
        samples = [sample for children in families for sample in children.samples if sample.name == f"memesift_{name}"]
        return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())

    def descendants(self, command=""):
        children = psutil.Process(self.process.pid).children(recursive=True)
        return [each for each in children if not have_ended([each]) and command in _command_of(each)]

    def worker(self):
        [only] = wait_until(lambda: found if len(found := self.descendants("model_service_worker")) == 1 else [])
        return only

    def jvm(self):
        [only] = self.descendants("org.pytorch.serve.ModelServer")
        return only

    def label(self, verdict, hateful, **more):
        return self.http.post("/v1/labels", json={"id": verdict["id"], "hateful": hateful, **more})


def _command_of(process):
    try:
        return " ".join(process.cmdline())
    except psutil.NoSuchProcess:
        return ""


@contextmanager
def serving(log, *flags):
    command = [sys.executable, "-m", "memesift", "serve", "--port", "0", "--grpc-port", "0", "--json", *flags]
    with log.open("w") as stderr, subprocess.Popen(command, stdout=subprocess.PIPE, stderr=stderr) as process:
        try:
            service = RunningService(process, log)
            with service.http, service.channel:
                yield service
        finally:
            process.terminate()
            try:
                process.wait(60)
            finally:
                process.kill()
                print(log.read_text())  # pytest shows it if the test failed
