"""Gets each peer ready to run: converts its networks, and chooses its workers, threads and batch size."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import torch

from benchmarks.speed.bench import Bench, decoded
from benchmarks.speed.exports import StockNetworks, convert
from benchmarks.speed.peer import EAGER, READER_AND_EAGER, TITLES, Scores, load_model, load_peer
from benchmarks.speed.plain_torchserve import Setup
from benchmarks.speed.runtimes import RUNTIMES

CORES = len(os.sched_getaffinity(0))

_MOST_WORKERS = 8  # each has its own copy of the weights
_CALIBRATED_ON, _CALIBRATION_SEED = 32, 1
_CPU_BATCHES, _LARGEST_GPU_BATCH = (1, 4), 64


def prepare(bench: Bench) -> None:
    """Does ahead of time what the other parts would do on first use. It needs no idle machine."""
    for peer in dict.fromkeys([*bench.peers, EAGER]):
        print(f"{TITLES[peer]}: {best_setup(bench, peer)}", flush=True)


def converted(bench: Bench, peer: str) -> Path:
    """Returns the cache's folder for this version's encoder, once it has the peer's networks."""
    cache = bench.cache / bench.card.encoder
    cache.mkdir(parents=True, exist_ok=True)
    if peer in RUNTIMES and not (cache / peer).exists():
        memes = [row.meme for row in bench.memes(_CALIBRATED_ON, _CALIBRATION_SEED)]
        convert(peer, cache, StockNetworks(load_model(bench.folder, torch.device("cpu"))), memes)
    return cache


def in_this_process(bench: Bench, peer: str) -> Scores:
    return load_peer(peer, bench.folder, converted(bench, peer), bench.device)


def best_setup(bench: Bench, peer: str) -> Setup:
    """Gives each core a worker, as threads that share a pass must wait for each other at every layer.

    On a CPU, the batch size is the one that takes the least CPU time. It is kept in the cache, in `<peer>.batch`.
    """
    workers, network = min(CORES, _MOST_WORKERS), EAGER if peer == READER_AND_EAGER else peer
    file = converted(bench, peer) / f"{network}.batch"
    if bench.device.type == "cuda":  # the largest batch that leaves no worker without one
        return Setup(workers, CORES // workers, min(max(callers(bench) // workers, 1), _LARGEST_GPU_BATCH))
    if not file.exists():
        file.write_text(str(_cheapest_batch(bench, network)))
    return Setup(workers, CORES // workers, int(file.read_text()))


def callers(bench: Bench) -> int:
    """Returns how many callers a peer has. Each is a thread, and sends one meme at a time."""
    return min(bench.in_flight, bench.round, 256)


@contextmanager
def on_one_thread() -> Iterator[None]:
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


@on_one_thread()
def _cheapest_batch(bench: Bench, peer: str) -> int:
    """A larger batch must save a twentieth, which is what it loses when the workers run out of memes unevenly."""
    scores, memes = in_this_process(bench, peer), list(map(decoded, bench.memes(max(_CPU_BATCHES))))

    def cost(batch: int) -> float:
        started = time.process_time()
        for start in range(0, len(memes), batch):
            scores(memes[start : start + batch])
        return (time.process_time() - started) * (1 if batch == 1 else 1.05)

    return min(_CPU_BATCHES, key=lambda batch: min(cost(batch), cost(batch)))  # the first call is of a new shape
