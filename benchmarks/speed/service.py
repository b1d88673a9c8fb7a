"""memesift against itself: a lone request, a repeat, a retrain beside it, and a long run."""

import subprocess
import time
from itertools import cycle, islice

import numpy as np

from benchmarks.speed.bench import Bench, command, serving
from benchmarks.speed.load import item
from benchmarks.tables import print_table

_CALLERS = 32
_REPEATS = 10
_LONG_RUN, _NEW_IN_IT, _READINGS = 10_000, 1500, 10
_RETRAIN_UNDER_WAY = 30  # seconds


def latency(bench: Bench) -> None:
    rows, home = bench.memes(3 * bench.round), bench.new_home()
    alone, together, captions = rows[0::3], list(map(item, rows[1::3])), rows[2::3]
    with serving(home) as server:
        first_start = server.started_in
    with serving(home) as server:
        new, repeated = server.send(together, _CALLERS), server.send(together * _REPEATS, _CALLERS)
        table = []
        for name, items in (
            ("a new meme", list(map(item, alone))),
            ("a new text on a known picture", [item(a, b.meme.text) for a, b in zip(alone, captions, strict=True)]),
            ("a repeated meme", list(map(item, alone))),
        ):
            before = server.seconds_in("score")
            took = server.send(items, callers=1).latencies
            model = 1000 * (server.seconds_in("score") - before) / len(items)
            table.append([name, *(f"{ms:.1f}" for ms in (*np.percentile(took, [50, 99]), model, took.mean() - model))])
    print_table("One request at a time, in ms", ["", "p50", "p99", "the model's mean", "mean of the rest"], table)
    print(f"\nFrom {_CALLERS} callers: {new.rate:.1f} new memes a second and {repeated.rate:.0f} repeated ones", end="")
    print(f", {repeated.rate / new.rate:.1f} times as many.")
    print(f"Start to ready: {first_start:.1f} s, and {server.started_in:.1f} s the second time.", flush=True)


def while_retraining(bench: Bench) -> None:
    """The retrain has no cached feature, so it wants every core throughout."""
    items, home = list(map(item, bench.memes(bench.round))), bench.new_home()
    with serving(bench.new_home()) as server:
        idle = server.send(items, callers=1).latencies
    retrain = command(home, "retrain", "--pool", bench.file)
    with serving(home) as server, subprocess.Popen(retrain, stderr=subprocess.DEVNULL) as turn:
        try:
            time.sleep(_RETRAIN_UNDER_WAY)
            busy = server.send(items, callers=1).latencies
            if turn.poll() is not None:
                print("\nThe retrain ended before the requests did. Give it a larger file.")
                return
        finally:
            turn.kill()
    idle, busy = np.percentile(idle, [50, 99]), np.percentile(busy, [50, 99])
    rows = [[name, *(f"{each:.0f}" for each in ms)] for name, ms in (("idle", idle), ("retraining", busy))]
    rows.append(["ratio", *(f"{each:.2f}" for each in busy / idle)])
    print_table("The same new memes one at a time, in ms", ["", "p50", "p99"], rows)


def memory(bench: Bench) -> None:
    items, readings = list(map(item, islice(bench.distinct(), _NEW_IN_IT))), []
    with serving(bench.new_home()) as server:
        readings.append(server.gigabytes())
        for part in range(_READINGS):
            server.send(list(islice(cycle(items[part::_READINGS]), _LONG_RUN // _READINGS)), _CALLERS)
            readings.append(server.gigabytes())
    print(f"\nSummed PSS in GB over {_LONG_RUN:,} requests, of which {len(items):,} are new, evenly spread:")
    print(" ".join(f"{each:.2f}" for each in readings), flush=True)
