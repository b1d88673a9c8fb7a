"""What every section shares: the version, the memes, and `memesift serve` on a home that has seen none of them."""

import json
import os
import random
import shutil
import sqlite3
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from tempfile import mkdtemp

import torch

from benchmarks.speed.load import Server
from memesift.home import Home
from memesift.inputs.columns import Layout
from memesift.inputs.datafile import Row, Rows
from memesift.models.devices import pick_device
from memesift.registry.model_store import verified_archive
from memesift.schema.card import ModelCard
from memesift.schema.meme import Meme
from memesift.scoring.policy_set import PolicySet
from memesift.scoring.sources import enabled_policies

AS_IT_IS, MOSTLY_HARMLESS = "as the file is", "99% harmless"
_VIOLATING_SHARE = 0.01


@dataclass
class Bench:
    home: Home
    file: Path
    work: Path
    cache: Path
    """Where the peers' converted networks and batch sizes are kept between runs."""
    rounds: int
    round: int
    peers: list[str]
    in_flight: int
    request_size: int
    workers: int | None
    is_generated: bool

    @cached_property
    def card(self) -> ModelCard:
        return self.home.versions.get().card

    @cached_property
    def folder(self) -> Path:
        """The version's unpacked archive."""
        shutil.unpack_archive(verified_archive(self.home, self.home.versions.get()), self.work / "version", "zip")
        return self.work / "version"

    @cached_property
    def device(self) -> torch.device:
        return pick_device(self.home.settings.device)

    @property
    def is_fusion(self) -> bool:
        return self.card.recipe.model == "fusion"

    def policies(self, **settings: object) -> PolicySet:
        """Loads the enabled policies into this process, with no cached feature."""
        home = Home(self.home.settings.model_copy(update=settings).embedded_in(self.new_home()))
        return PolicySet.from_home(home, home.versions.get(), enabled_policies(home))

    def memes(self, count: int, seed: int = 0) -> list[Row]:
        return self._take(self.distinct(seed), count)

    def traffic(self, count: int) -> dict[str, list[Row]]:
        """Returns memes as the file has them, and the same with all but 1% of them harmless, by their labels.

        The second replaces the first's violating memes and keeps the others, so that the two differ in little else.
        """
        rows = self.distinct()
        as_it_is = self._take(rows, count)
        if self.is_generated or as_it_is[0].violates is None:
            return {AS_IT_IS: as_it_is}
        replaced = [at for at, row in enumerate(as_it_is) if row.violates][round(_VIOLATING_SHARE * count) :]
        others = dict(zip(replaced, self._take((row for row in rows if not row.violates), len(replaced)), strict=True))
        return {AS_IT_IS: as_it_is, MOSTLY_HARMLESS: [others.get(at, row) for at, row in enumerate(as_it_is)]}

    def distinct(self, seed: int = 0) -> Iterator[Row]:
        """Yields the memes in a seeded random order. No two share a picture or a text, so no cache helps with any."""
        rows, seen = Rows(self.file, Layout(), labelled=None), set()
        for record in random.Random(seed).sample(list(rows.records), len(rows)):
            row = rows.reader.read(record, lambda _: None)
            if isinstance(row, Row) and row.meme.picture and row.meme.text:
                if seen.isdisjoint(parts := (row.meme.picture.digest, row.meme.text)):
                    yield row
                seen.update(parts)

    def _take(self, rows: Iterator[Row], count: int) -> list[Row]:
        if len(found := list(islice(rows, count))) < count:
            sys.exit(f"{self.file} has too few distinct memes: {count - len(found)} more are needed.")
        return found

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


def decoded(row: Row) -> Meme:
    """Returns the row's meme with its pixels in memory, so that decoding is not timed with the model."""
    image = row.meme.picture.pixels()
    return replace(row.meme, picture=replace(row.meme.picture, pixels=lambda: image))


def command(home: Path, *arguments: object) -> list[str]:
    return [sys.executable, "-m", "memesift", "--home", str(home), *map(str, arguments)]


@contextmanager
def serving(home: Path, **settings: object) -> Iterator[Server]:
    started, serve = time.perf_counter(), command(home, "serve", "--port", 0, "--grpc-port", 0, "--json")
    environment = os.environ | {f"MEMESIFT_{name.upper()}": str(value) for name, value in settings.items()}
    with subprocess.Popen(serve, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, env=environment) as process:
        try:
            if not (addresses := process.stdout.readline()):
                raise RuntimeError(f"The service did not start. Run this to see why: {' '.join(serve)}")
            server = Server(json.loads(addresses)["http"], "/v1/classify", process.pid)
            server.wait_for("/readyz")
            server.started_in = time.perf_counter() - started
            yield server
        finally:
            process.terminate()
