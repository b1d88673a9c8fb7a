"""Callers on loopback, each of which sends its next request as soon as the last is answered."""

import base64
import json
import threading
import time
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from http.client import HTTPConnection
from typing import NamedTuple

import httpx
import numpy as np
import psutil
from prometheus_client.parser import text_string_to_metric_families

from memesift.inputs.datafile import Row

_PATIENCE = 600  # seconds


class Run(NamedTuple):
    rate: float
    """Memes a second."""
    latencies: np.ndarray
    """Of each request, in milliseconds."""
    scores: np.ndarray
    cpu_seconds: float
    """For each meme, in all of the server's processes."""


def picture_alone(row: Row) -> dict[str, str]:
    return {"image": base64.b64encode(row.image).decode()}


def item(row: Row, text: str | None = None) -> dict[str, str]:
    return picture_alone(row) | {"text": text or row.meme.text_as_sent}


@dataclass
class Server:
    url: str
    route: str
    pid: int
    started_in: float = 0

    def send(self, items: Sequence[dict[str, str]], callers: int, batch: int = 1) -> Run:
        """With `batch`, on memesift's batch route."""
        route, local, connections = self.route + "/batch" * (batch > 1), threading.local(), []
        chunks = [items[start : start + batch] for start in range(0, len(items), batch)]
        bodies = [json.dumps({"items": chunk} if batch > 1 else chunk[0]).encode() for chunk in chunks]

        def connect() -> None:  # http.client, as httpx would take a share of the cores that are being measured
            local.connection = HTTPConnection(self.url.removeprefix("http://"), timeout=_PATIENCE)
            connections.append(local.connection)

        def post(body: bytes) -> tuple[float, list[float]]:
            start = time.perf_counter()
            local.connection.request("POST", route, body, {"Content-Type": "application/json"})
            response = local.connection.getresponse()
            reply, took = json.loads(response.read()), time.perf_counter() - start
            if response.status != httpx.codes.OK:
                raise RuntimeError(f"{route} answered {response.status}: {reply}")
            return 1000 * took, [each["score"] for each in reply.get("results", [reply])]

        used, start = self._cpu_seconds(), time.perf_counter()
        with ThreadPoolExecutor(callers, initializer=connect) as pool:
            latencies, scores = zip(*pool.map(post, bodies), strict=True)
        rate = len(items) / (time.perf_counter() - start)
        for connection in connections:
            connection.close()
        return Run(rate, np.array(latencies), np.concatenate(scores), (self._cpu_seconds() - used) / len(items))

    def _cpu_seconds(self) -> float:
        process = psutil.Process(self.pid)
        return sum(sum(each.cpu_times()[:2]) for each in [process, *process.children(recursive=True)])

    def wait_for(self, route: str) -> None:
        deadline = time.monotonic() + _PATIENCE
        with httpx.Client(base_url=self.url, trust_env=False) as client:
            while time.monotonic() < deadline and psutil.Process(self.pid).status() != psutil.STATUS_ZOMBIE:
                with suppress(httpx.TransportError):
                    if client.get(route).is_success:
                        return
                time.sleep(0.1)
        raise RuntimeError(f"{self.url}{route} did not become ready.")

    def seconds_in(self, stage: str) -> float:
        families = text_string_to_metric_families(httpx.get(f"{self.url}/metrics", trust_env=False).text)
        samples = (sample for family in families for sample in family.samples)
        return sum(s.value for s in samples if s.name == "memesift_stage_seconds_sum" and s.labels["stage"] == stage)

    def gigabytes(self) -> float:
        return gigabytes(self.pid)


def gigabytes(pid: int) -> float:
    """The summed PSS of a process and all below it, had they the machine to themselves.

    The kernel's own figure would charge part of each library to the peers and to this process.
    """
    process, own, files = psutil.Process(pid), 0, Counter()
    for each in [process, *process.children(recursive=True)]:
        for mapping in each.memory_maps():
            own += mapping.anonymous
            files[mapping.path] = max(files[mapping.path], mapping.rss - mapping.anonymous)
    return (own + files.total()) / 1e9
