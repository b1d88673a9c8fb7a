"""Measures how many verdicts a second replicas record on PostgreSQL, and whether a lock is what limits them.

OMP_NUM_THREADS=1 python -m benchmarks.scale.recording     # needs an idle machine, and PostgreSQL's programs

Each replica is a process, and nothing is scored. Every post has a `ref`, a sender, and a new picture with text. The
home has 1,000 violating labels, and its review queue and its candidates are at their limits. "Exclusive" rows make
each batch take the write lock alone, as a label does.
"""

import argparse
import gc
import hashlib
import random
import time
import uuid
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor, wait
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import cache
from itertools import product
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import NamedTuple
from unittest import mock

import numpy as np
import psutil
import psycopg
from pydantic import SecretStr
from sqlalchemy import event

from benchmarks.scale.traffic import MadeUp, random_signature
from benchmarks.tables import print_table
from memesift.home import Home
from memesift.policies.decisions import with_policies
from memesift.review.admission import ScoredMeme
from memesift.schema.meme import Meme, Picture
from memesift.schema.settings import Settings
from memesift.schema.submission import Submission
from memesift.store import postgres as locks
from memesift.store.database import writing
from memesift.store.labels import NewLabel, add_labels
from memesift_client.replies import PolicyVerdict, Verdict
from tests.support.servers import postgres

SERVER = ["shared_buffers=1GB", "max_wal_size=8GB"]
HARMLESS, HARMEME = 0.01, 0.35  # the shares of posts that are flagged
EARLIER_POSTS, LABELS = 66_000, 1000  # these posts have just enough memes to reach every limit
DELAY, DELAYED_BATCHES, DELAYED_REPLICAS = 0.005, 3, (1, 4, 8)
SAMPLE_EVERY = 0.02  # seconds
_WAITING = "SELECT count(*) FROM pg_stat_activity WHERE wait_event_type = 'Lock'"

made_up = cache(MadeUp)


class Case(NamedTuple):
    replicas: int
    flagged: float
    looks_up: bool
    is_exclusive: bool
    batches: int
    batch_size: int
    delay: float = 0
    """Seconds that are added to each statement."""


class Result(NamedTuple):
    per_second: float
    python_ms: float
    postgres_ms: float
    waiting: float
    """The share of the replicas' time that they waited for a lock of any kind."""


class Posts:
    def __init__(self, seed: int) -> None:
        self._draw, self._numbers = random.Random(seed), np.random.default_rng(seed)

    def meme(self) -> Meme:
        draw, text = self._draw, made_up().text(self._draw)
        picture = Picture(hashlib.sha256(draw.randbytes(16)).hexdigest(), bytes, draw.randbytes(32))
        return Meme(replace(picture, signature=random_signature(self._numbers, draw.choice([1, 2]))), text, text)

    def post(self, flagged: float) -> ScoredMeme:
        meme, decision = self.meme(), "review" if self._draw.random() < flagged else "allow"
        score = self._draw.uniform(0.5, 1) if decision == "review" else self._draw.uniform(0, 0.2)
        said = {"score": score, "decision": decision, "model_version": "1"}
        verdict = Verdict(id=uuid.uuid4().hex, ref=uuid.uuid4().hex, hateful=False, language="en", **said)
        verdict = with_policies(verdict, {"hate": PolicyVerdict(violates=False, **said)})
        sent = Submission(image=bytes(100), text=meme.text, sender=str(self._draw.randrange(10**6)), country="US")
        features = {f"encoder/{meme.picture.digest}": np.zeros(768, np.float32)}
        return ScoredMeme(sent, meme, verdict, score, False if score < 0.1 else None, features)


class Replica:
    """The state of one process."""

    home: Home
    case: Case
    batches: list[list[ScoredMeme]]

    @classmethod
    def start(cls, settings: Settings) -> None:
        cls.home, cls.case = Home(settings), Case(1, 0, False, False, 0, 0)
        event.listen(cls.home.engine, "before_cursor_execute", lambda *_: cls.case.delay and time.sleep(cls.case.delay))
        gc.freeze()

    @classmethod
    def prepare(cls, case: Case, seed: int) -> None:
        posts, cls.case = Posts(seed), case._replace(delay=0)
        cls.batches = [[posts.post(case.flagged) for _ in range(case.batch_size)] for _ in range(case.batches)]
        cls.home.traffic.load_indexes()
        if not case.looks_up:
            cls.batches = [*map(cls.home.traffic.look_up, cls.batches)]
        cls.case = case

    @classmethod
    def run(cls) -> tuple[float, float]:
        """Returns its seconds of wall-clock time and of CPU time."""
        traffic, began, cpu = cls.home.traffic, time.perf_counter(), time.process_time()
        with mock.patch.object(locks, "WRITE_SHARED", locks.WRITE if cls.case.is_exclusive else locks.WRITE_SHARED):
            for batch in cls.batches:
                traffic.record(traffic.look_up(batch) if cls.case.looks_up else batch)
        return time.perf_counter() - began, time.process_time() - cpu


def fill(settings: Settings) -> None:
    with closing(Home(settings)) as home:
        MadeUp().fill(home, EARLIER_POSTS, with_files=False)
        posts = Posts(0)
        with writing(home.engine) as connection:
            add_labels(connection, [NewLabel(posts.meme(), True, "moderator", "import") for _ in range(LABELS)], [])


def server_seconds(monitor: psycopg.Connection) -> float:
    """Returns the CPU time of all the server's processes, except the one that serves `monitor`."""
    server = psutil.Process(monitor.info.backend_pid).parent()
    times = server.cpu_times()
    running = [each.cpu_times() for each in server.children() if each.pid != monitor.info.backend_pid]
    return times.children_user + times.children_system + sum(each.user + each.system for each in (times, *running))


def measure(case: Case, replicas: Sequence[ProcessPoolExecutor], monitor: psycopg.Connection) -> Result:
    replicas, verdicts = replicas[: case.replicas], case.replicas * case.batches * case.batch_size
    for prepared in [each.submit(Replica.prepare, case, random.getrandbits(63)) for each in replicas]:
        prepared.result()
    server, began, waited = server_seconds(monitor), time.perf_counter(), 0.0
    running: list[Future[tuple[float, float]]] = [each.submit(Replica.run) for each in replicas]
    sampled = began
    while wait(running, SAMPLE_EVERY).not_done:
        [waiting], now = monitor.execute(_WAITING).fetchone(), time.perf_counter()
        waited, sampled = waited + waiting * (now - sampled), now
    took, server = time.perf_counter() - began, server_seconds(monitor) - server
    wall, cpu = np.sum([each.result() for each in running], axis=0)
    return Result(verdicts / took, 1000 * cpu / verdicts, 1000 * server / verdicts, waited / wall)


def rows(
    cases: dict[tuple[str, ...], Case],
    rounds: int,
    replicas: Sequence[ProcessPoolExecutor],
    monitor: psycopg.Connection,
) -> Iterator[list[str]]:
    """Takes the cases in turn in each round, as the database grows and the machine's load may change."""
    results = [[measure(case, replicas, monitor) for case in cases.values()] for _ in range(rounds)]
    for names, its in zip(cases, zip(*results, strict=True), strict=True):
        rates, python, server, waiting = zip(*its, strict=True)
        rate = f"{median(rates):,.0f} ({min(rates):,.0f} to {max(rates):,.0f})"
        yield [*names, rate, f"{median(python):.2f}", f"{median(server):.2f}", f"{median(waiting):.0%}"]


def print_tables(
    given: argparse.Namespace, replicas: Sequence[ProcessPoolExecutor], monitor: psycopg.Connection
) -> None:
    columns = ["verdicts a second", "CPU ms a verdict: Python", "PostgreSQL", "time waiting for locks"]
    locking, size = {"shared": False, "exclusive": True}, given.batch_size
    delayed = {
        (str(count), lock): Case(count, HARMLESS, False, is_exclusive, DELAYED_BATCHES, size, DELAY)
        for count, (lock, is_exclusive) in product(DELAYED_REPLICAS, locking.items())
        if count > 1 or not is_exclusive
    }
    measure(Case(max(DELAYED_REPLICAS), HARMEME, True, False, 2, size), replicas, monitor)  # which warms them up
    title = f"Recording, with {1000 * DELAY:.0f} ms added to each statement"
    print_table(title, ["replicas", "lock", *columns], rows(delayed, given.rounds, replicas, monitor))
    batches = max(given.verdicts // (given.replicas * size), 1)
    steps = [("recording", "shared"), ("recording", "exclusive"), ("look-up and recording", "shared")]
    plain = {
        (f"{share:.0%}", work, lock): Case(given.replicas, share, work != "recording", locking[lock], batches, size)
        for share, (work, lock) in product((HARMLESS, HARMEME), steps)
    }
    title = f"{given.replicas} replicas, and batches of {size}"
    print_table(title, ["flagged", "work", "lock", *columns], rows(plain, given.rounds, replicas, monitor))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name, default in (("replicas", 2), ("batch-size", 16), ("verdicts", 480), ("rounds", 3)):
        parser.add_argument(f"--{name}", type=int, default=default)
    given = parser.parse_args()
    with ExitStack() as held:
        folder = Path(held.enter_context(TemporaryDirectory()))
        url = held.enter_context(held.enter_context(postgres(SERVER)).database())
        settings = Settings.load(home=folder).embedded_in(folder).model_copy(update={"database_url": SecretStr(url)})
        with ProcessPoolExecutor(1, get_context("fork")) as filler:  # so that no replica inherits its memory
            filled = filler.submit(fill, settings)
            made_up()
            filled.result()
        replicas = [
            held.enter_context(ProcessPoolExecutor(1, get_context("fork"), Replica.start, (settings,)))
            for _ in range(max(given.replicas, *DELAYED_REPLICAS))
        ]
        monitor = held.enter_context(psycopg.connect(url, autocommit=True))
        monitor.execute("VACUUM ANALYZE")
        monitor.execute("CHECKPOINT")
        print_tables(given, replicas, monitor)


if __name__ == "__main__":
    main()
