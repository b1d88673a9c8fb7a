"""Times a worker's look-up among many labels and listed hashes, and the search for a label's earlier copies.

python -m benchmarks.scale.matching [--labels 100000] [--hashes 1000000] [--posts 1000000]     # on SQLite
"""

import argparse
import random
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
import psutil
from sqlalchemy import insert

from benchmarks.scale.traffic import MadeUp, random_signature
from benchmarks.tables import print_table
from memesift.home import Home
from memesift.inputs.memes import decode_meme
from memesift.operations.labels import give_label
from memesift.operations.preview import preview
from memesift.operations.search import search
from memesift.policies.decisions import with_policies
from memesift.review.admission import ScoredMeme
from memesift.review.copy_scans import CopyScans
from memesift.review.grouping import Grouping
from memesift.schema.console import SearchRequest
from memesift.schema.hash_list import ListRule
from memesift.schema.label import LabelRequest, PreviewRequest
from memesift.schema.settings import Settings
from memesift.schema.submission import Submission
from memesift.store import tables
from memesift.store.copy_search import CodeIndex
from memesift.store.database import in_chunks, writing
from memesift_client.replies import PolicyVerdict, Verdict
from tests.support.memes import drawing, encoded

BATCH, BATCHES, ROUNDS = 16, 4, 3
WORDS = "the storm is coming for all of them on day"
_NUMBERS = "WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < ?)"
_POSTED_MEMES = f"""{_NUMBERS} INSERT INTO memes (key, lookup, text, picture, signature, codes, serial, created_at)
    SELECT printf('%064d', n), printf('%064d', n), 'some other words', printf('%064d', n), ?,
        CAST(randomblob(24) || zeroblob(8) AS BLOB), n, datetime() FROM numbers"""
_POSTS = f"""{_NUMBERS} INSERT INTO verdicts (id, meme, sender, raw_probability, score, hateful, decision,
        model_decision, policies, source, model_version, created_at)
    SELECT printf('%032d', n), printf('%064d', n), n % 1000, 0, 0, 0, 'allow', 'allow', '{{"hate": {{"score": 0}}}}',
        'model', '1', datetime('now', '-20 days', n || ' seconds') FROM numbers"""


def open_home(folder: Path) -> Home:
    return Home(Settings.load(home=folder, sample_rate=0).embedded_in(folder))


def fill(folder: Path, labels: int, posts: int) -> None:
    """Each labelled meme has words, and two sketches. The posts' codes are random."""
    made_up, draw, now = MadeUp(), np.random.default_rng(0), datetime.now(UTC)
    while len(made_up.memes) < labels:
        made_up.meme()
    said = {"violates": True, "who": "moderator", "source": "import", "scope": "meme", "created_at": now}
    with closing(open_home(folder)) as home, writing(home.engine) as connection:
        connection.exec_driver_sql("PRAGMA cache_size = -300000")
        connection.exec_driver_sql(_POSTED_MEMES, (posts, random_signature(draw)))
        connection.exec_driver_sql(_POSTS, (posts,))
        for some in in_chunks(made_up.memes, 10_000):
            rows = [
                {"key": meme.key, "lookup": meme.lookup, "text": meme.text, "created_at": now}
                | {"picture": meme.picture.digest, "pdq": meme.pdq, "signature": random_signature(draw)}
                for meme in some
            ]
            connection.execute(insert(tables.memes), rows)
            connection.execute(
                insert(tables.labels), [{"meme": each.key, "lookup": each.lookup} | said for each in some]
            )
            connection.execute(insert(tables.originals), [{"meme": each.key, "is_scanned": True} for each in some])


def import_list(folder: Path, count: int, own: bytes) -> tuple[float, float]:
    """Returns the time at which the import ended, and its CPU seconds."""
    with closing(open_home(folder)) as home:
        hashes, began = random.Random(0).randbytes(32 * count) + own, time.process_time()
        home.hash_lists.save(ListRule(name="shared", policy="hate", action="block", distance=31), hashes)
    return time.time(), time.process_time() - began


def label(folder: Path, verdict: str) -> tuple[float, float]:
    """Returns the time of the label's reply, and its CPU seconds."""
    with closing(open_home(folder)) as home:
        began = time.process_time()
        give_label(home, LabelRequest(id=verdict, violates=True))
    return time.time(), time.process_time() - began


def scored(seed: int, text: str, crop: int = 0) -> ScoredMeme:
    submission = Submission(image=encoded(drawing(seed, (640, 480)).crop((crop, crop, 640, 480)), "JPEG"), text=text)
    verdict = Verdict(id=uuid.uuid4().hex, score=0.1, hateful=False, decision="allow", model_version="1")
    allowed = PolicyVerdict(score=0.1, violates=False, decision="allow", model_version="1")
    return ScoredMeme(submission, decode_meme(submission), with_policies(verdict, {"hate": allowed}), 0.1, None, {})


def cpu(task: Callable[[], object]) -> float:
    began = time.process_time()
    task()
    return time.process_time() - began


def row(name: str, seconds: Sequence[float]) -> list[str]:
    low, middle, high = (1000 * pick(seconds) for pick in (min, median, max))
    return [name, f"{middle:,.1f} ({low:,.1f} to {high:,.1f})"]


def look_ups(name: str, home: Home, texts: Sequence[str]) -> Iterator[list[str]]:
    posts = [scored(seed, text) for seed, text in enumerate(texts)]
    alone, *batches = in_chunks(posts, BATCH)
    home.traffic.look_up([scored(10**6, WORDS)])
    yield row(f"looking up one post, {name}", [cpu(lambda each=each: home.traffic.look_up([each])) for each in alone])
    times = [cpu(lambda batch=batch: home.traffic.look_up(batch)) / BATCH for batch in batches]
    yield row(f"each post of a batch of {BATCH}, {name}", times)


def clustering(home: Home, texts: Sequence[str]) -> list[str]:
    times = []
    for batch in in_chunks([scored(seed, text) for seed, text in enumerate(texts)], BATCH):
        with home.engine.connect() as connection:
            times.append(cpu(lambda batch=batch: Grouping(connection, [each.meme for each in batch])) / BATCH)
        home.traffic.record(batch)
    return row("finding a post's cluster, when it is recorded", times)


def seconds_until_it_acts(home: Home, post: ScoredMeme, since: float) -> float:
    if home.traffic.look_up([post])[0].verdict.decided_by == "model":
        raise RuntimeError("The first look-up after the other process had answered left the post to the model.")
    return time.time() - since


def new_labels(home: Home, other: ProcessPoolExecutor) -> Iterator[list[str]]:
    times: dict[str, list[float]] = {}
    for number in range(ROUNDS):
        first, earlier, later = (scored(1000 + number, f"{WORDS} {number}", crop) for crop in (0, 30, 40))
        home.traffic.record([first, replace(earlier, pseudo_label=False)])  # which keeps its picture
        taken = {"a label's preview": cpu(lambda first=first: preview(home, PreviewRequest(id=first.verdict.id)))}
        replied, taken["a label"] = other.submit(label, home.settings.home, first.verdict.id).result()
        taken["from its reply to its effect in another process (wall clock)"] = seconds_until_it_acts(
            home, later, replied
        )
        taken["the scan for its earlier copies"] = cpu(CopyScans(home.engine, home.events).finish)
        taken["search by picture"] = cpu(lambda first=first: search(home, SearchRequest(like=first.meme.key)))
        taken["search by sender"] = cpu(lambda number=number: search(home, SearchRequest(sender=str(number))))
        if home.labels.status_of(earlier.verdict.id).decided_by != "match":
            raise RuntimeError("The scan missed the earlier copy.")
        for name, seconds in taken.items():
            times.setdefault(name, []).append(seconds)
    return (row(*each) for each in times.items())


def measure(folder: Path, other: ProcessPoolExecutor, given: argparse.Namespace) -> Iterator[list[str]]:
    filled, made_up = other.submit(fill, folder / "full", given.labels, given.posts), MadeUp()
    texts = [made_up.text(random.Random(1 + seed)) for seed in range(BATCH * (1 + BATCHES))]
    with closing(open_home(folder / "empty")) as home:
        yield from look_ups("with no label or list", home, texts)
    filled.result()
    with closing(open_home(folder / "full")) as home:
        before, listed = psutil.Process().memory_info().rss, scored(2000, WORDS)
        yield row("building a worker's index of the labels", [cpu(home.traffic.load_indexes)])
        ended, took = other.submit(import_list, home.settings.home, given.hashes, listed.meme.picture.pdq).result()
        yield row(
            "from a list's import to its effect in another process (wall clock)",
            [seconds_until_it_acts(home, listed, ended)],
        )
        yield row("storing that list", [took])
        print(f"A worker's indexes take {(psutil.Process().memory_info().rss - before) / 1e6:,.0f} MB.", flush=True)
        yield from look_ups("with the labels and the list", home, texts)
        yield clustering(home, texts)
        before = psutil.Process().memory_info().rss
        with home.engine.connect() as connection:
            yield row("building the gateway's index of the posts", [cpu(lambda: CodeIndex.of(connection))])
        print(f"The gateway's index takes {(psutil.Process().memory_info().rss - before) / 1e6:,.0f} MB.", flush=True)
        yield from new_labels(home, other)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name, default in (("labels", 100_000), ("hashes", 1_000_000), ("posts", 1_000_000)):
        parser.add_argument(f"--{name}", type=int, default=default)
    given = parser.parse_args()
    with TemporaryDirectory() as folder, ProcessPoolExecutor(1, get_context("spawn")) as other:
        title = f"{given.labels:,} labels, {given.hashes:,} hashes and {given.posts:,} posts"
        print_table(title, ["task", "CPU ms: median (range)"], list(measure(Path(folder), other, given)))


if __name__ == "__main__":
    main()
