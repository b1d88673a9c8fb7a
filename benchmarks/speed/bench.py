"""What every section shares: the version, the memes, and `memesift serve` on a home that has seen none of them."""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from tempfile import mkdtemp

from benchmarks.speed.load import Server
from memesift.home import Home
from memesift.inputs.columns import Layout
from memesift.inputs.datafile import Row, Rows
from memesift.models.cache import MemoryCache
from memesift.schema.card import ModelCard
from memesift.scoring.scorer import Scorer


@dataclass
class Bench:
    home: Home
    file: Path
    work: Path
    rounds: int
    round: int

    @cached_property
    def card(self) -> ModelCard:
        return self.home.versions.get().card

    @cached_property
    def scorer(self) -> Scorer:
        return Scorer.from_home(self.home, cache=MemoryCache())

    def memes(self, count: int) -> list[Row]:
        found = list(islice(self.distinct(), count))
        if len(found) < count:
            sys.exit(f"{self.file} has {len(found)} distinct memes, and {count} are needed.")
        return found

    def distinct(self) -> Iterator[Row]:
        """No two share a picture or a text, so no cache can help with any."""
        seen = set()
        for row in Rows(self.file, Layout(), labelled=False):
            if isinstance(row, Row) and row.meme.picture and row.meme.text:
                if seen.isdisjoint(parts := (row.meme.picture.digest, row.meme.text)):
                    yield row
                seen.update(parts)

    def new_home(self) -> Path:
        """With the versions and their training data, and no features."""
        source, copy = self.home.settings.home, Path(mkdtemp(dir=self.work))
        with (
            closing(sqlite3.connect(source / "memesift.db")) as old,
            closing(sqlite3.connect(copy / "memesift.db")) as new,
        ):
            old.backup(new)
        for folder in ("model_store", "pictures"):
            if (source / folder).exists():
                shutil.copytree(source / folder, copy / folder)
        return copy


def command(home: Path, *arguments: object) -> list[str]:
    return [sys.executable, "-m", "memesift", "--home", str(home), *map(str, arguments)]


@contextmanager
def serving(home: Path, **settings: str) -> Iterator[Server]:
    started, serve = time.perf_counter(), command(home, "serve", "--port", 0, "--grpc-port", 0, "--json")
    environment = os.environ | {f"MEMESIFT_{name.upper()}": value for name, value in settings.items()}
    with subprocess.Popen(serve, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, env=environment) as process:
        try:
            server = Server(json.loads(process.stdout.readline())["http"], "/v1/classify", process.pid)
            server.wait_for("/readyz")
            server.started_in = time.perf_counter() - started
            yield server
        finally:
            process.terminate()
