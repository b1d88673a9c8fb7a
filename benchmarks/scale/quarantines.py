"""Times a lookup among many quarantined pictures, beside a NumPy scan of the same hashes.

python -m benchmarks.scale.quarantines [--count 1000000]     # reports this process's CPU time
"""

import argparse
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
import psutil

from benchmarks.tables import print_table
from memesift.home import Home
from memesift.schema.settings import Settings
from memesift.store.database import in_chunks, writing

LOOKUPS = 50


def add_quarantines(home: Home, hashes: Sequence[np.ndarray]) -> None:
    statement = "INSERT INTO quarantines (picture, pdq, who, created_at) VALUES (?, ?, 'moderator', datetime())"
    with writing(home.engine) as connection:
        for some in in_chunks(hashes, 10_000):
            connection.exec_driver_sql(statement, [(pdq.hex(), pdq) for pdq in map(np.ndarray.tobytes, some)])


def timed(name: str, lookup: Callable[[np.ndarray], bool], queries: np.ndarray, expected: bool) -> list[str]:
    taken = []
    for query in queries:
        began = time.process_time()
        found = lookup(query)
        taken.append(1000 * (time.process_time() - began))
        if found != expected:
            raise RuntimeError(f"Wrong result: {name}.")
    return [name, f"{median(taken):,.1f} ({min(taken):,.1f} to {max(taken):,.1f})"]


def measure(home: Home, count: int) -> list[list[str]]:
    draw = np.random.default_rng(0)
    hashes, strangers = (draw.integers(256, size=(size, 32), dtype=np.uint8) for size in (count, LOOKUPS))
    flips = np.packbits([draw.permutation(256) < 31 for _ in range(LOOKUPS)], axis=1)
    copies = hashes[draw.integers(count, size=LOOKUPS)] ^ flips
    add_quarantines(home, hashes)

    def look_up(query: np.ndarray) -> bool:
        """Includes the check for new quarantines, which a worker makes once for a whole batch."""
        return home.quarantines.pictures().contains("", query.tobytes())

    def scan(query: np.ndarray) -> bool:
        return bool((np.bitwise_count(hashes.view(np.uint64) ^ query.view(np.uint64)).sum(axis=1) < 32).any())

    before = psutil.Process().memory_info().rss
    rows = [timed("the first lookup, which builds the index", look_up, strangers[:1], expected=False)]
    print(f"The index takes {(psutil.Process().memory_info().rss - before) / 1e6:,.0f} MB.")
    rows.append(timed("a picture that is not in quarantine", look_up, strangers, expected=False))
    rows.append(timed("a copy that is 31 bits away", look_up, copies, expected=True))
    rows.append(timed("a NumPy scan of the hashes in memory", scan, copies, expected=True))
    add_quarantines(home, strangers[:1])
    return [*rows, timed("the first lookup after a new quarantine", look_up, strangers[:1], expected=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--count", type=int, default=1_000_000)
    count = parser.parse_args().count
    with TemporaryDirectory() as name, closing(Home(Settings.load(home=name).embedded_in(Path(name)))) as home:
        print_table(f"{count:,} quarantines", ["lookup", "CPU ms: median (range)"], measure(home, count))


main()
