"""Runs `memesift serve` on loopback, in a new home with two working versions and one that cannot load."""

import base64
import json
import os
import shutil
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Self

import httpx
import psutil

from benchmarks.soak.receiver import WebhookReceiver
from benchmarks.speed.bench import command
from memesift.cli.options import open_home
from memesift.home import Home
from memesift.registry.archive import unpacked
from memesift.registry.model_store import add_version, verified_archive
from memesift.schema.settings import Settings

WORKING, BROKEN = ("1", "2"), "3"
TIMEOUT = 300  # seconds


def wait_until(condition: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + TIMEOUT
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"After {TIMEOUT} s, it is still not so that {what}.")
        time.sleep(0.1)


class Service:
    def __init__(self, work: Path) -> None:
        self.home, self.log, usual = Home(Settings.load(home=work / "home")), work / "serve.log", open_home()
        live = usual.versions.get()
        with unpacked(verified_archive(usual, live)) as files:
            shutil.rmtree(files / "MAR-INF")
            (files / "memesift_handler.py").unlink()
            for version in WORKING:
                add_version(self.home, files, live.card, [], version, live=version == WORKING[0])
        (work / "no weights").mkdir()
        add_version(self.home, work / "no weights", live.card, [], BROKEN, live=False)
        self.http, self.grpc = "http://127.0.0.1:0", "127.0.0.1:0"
        self._receiver = WebhookReceiver()
        self.decisions = self._receiver.decisions
        secret = f"whsec_{base64.b64encode(os.urandom(32)).decode()}"
        self._webhook = {"MEMESIFT_WEBHOOK_URL": self._receiver.url, "MEMESIFT_WEBHOOK_SECRET": secret, "no_proxy": "*"}
        self._client = httpx.Client(trust_env=False, timeout=TIMEOUT)

    def __enter__(self) -> Self:
        try:
            self.start()
        except BaseException:
            self.process.kill()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._client.close()
        self.process.terminate()
        self.process.communicate()
        self._receiver.shutdown()

    def start(self) -> None:
        """Starts the service, on the same ports as before if it has already run."""
        port, grpc_port = (address.rpartition(":")[2] for address in (self.http, self.grpc))
        flags = "--host", "127.0.0.1", "--port", port, "--grpc-port", grpc_port, "--json"
        with self.log.open("a") as log:
            serve = command(self.home.settings.home, "serve", *flags)
            self.process = subprocess.Popen(serve, stdout=subprocess.PIPE, stderr=log, env=os.environ | self._webhook)
        if not (announced := self.process.stdout.readline()):
            raise RuntimeError(self.log.read_text())
        self.http, self.grpc = (json.loads(announced)[name] for name in ("http", "grpc"))
        wait_until(self.answering, "the service is ready")

    def answering(self) -> str | None:
        return self._client.get(f"{self.http}/readyz").json().get("model_version")

    def descendants(self, named: str = "") -> list[psutil.Process]:
        found = []
        for process in psutil.Process(self.process.pid).children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                found += [process] if named in " ".join(process.cmdline()) else []
        return found
