"""Memes never seen before, through memesift and each peer in turn, round after round."""

import os
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch.utils.flop_counter import FlopCounterMode

from benchmarks.speed import peer
from benchmarks.speed.bench import Bench, serving
from benchmarks.speed.load import Run, Server, item
from benchmarks.speed.plain_torchserve import Setup, plain_torchserve
from benchmarks.tables import print_table, spread
from memesift.inputs.datafile import Row
from memesift.models.engine import Engine, Job
from memesift.models.fusion.recipe import SIGLIP2_BASE
from memesift.models.fusion.towers import TowerPair
from memesift.registry.archive import unpacked
from memesift.registry.model_store import archive_path
from memesift.schema import limits
from memesift.schema.card import STARTER

_OURS, _BARE = "memesift", "the two bare towers, eager fp32"


def against_peers(bench: Bench) -> None:
    memes, engine = bench.memes(bench.round * (bench.rounds + 1)), bench.scorer.model.engine
    warm, *rounds = (memes[start : start + bench.round] for start in range(0, len(memes), bench.round))
    on_gpu, is_fusion = engine.device.type == "cuda", bench.card.recipe.model == "fusion"
    callers = min(256 if on_gpu else 32, bench.round)
    with ExitStack() as held:
        folder = held.enter_context(unpacked(archive_path(bench.home, bench.card.version)))
        servers, runs = {_OURS: held.enter_context(serving(bench.new_home()))}, {}
        if is_fusion and bench.card.recipe.towers == SIGLIP2_BASE and bench.card.version != STARTER and not on_gpu:
            servers["the starter"] = held.enter_context(serving(bench.work / "empty"))
        if is_fusion and not on_gpu:
            peer.export(folder)
        for runtime in [peer.EAGER, *([peer.ONNX_RUNTIME, peer.OPENVINO] if is_fusion and not on_gpu else [])]:
            trial = warm[: max(len(warm) // 3, 1)]
            setup = max(_setups(on_gpu), key=partial(_trial_rate, runtime, folder, trial, callers))
            servers[f"{runtime}: {setup}"] = held.enter_context(plain_torchserve(runtime, folder, setup))

        senders = {name: partial(_send, server, callers, 1) for name, server in servers.items()}
        if on_gpu:
            senders[_OURS] = partial(_send, servers[_OURS], callers // limits.BATCH_ITEMS or 1, limits.BATCH_ITEMS)
        if is_fusion:
            senders[_BARE] = _bare_towers(bench, warm)
        for send in senders.values():
            send(warm[: callers if on_gpu else callers // 4 or 1])
        for these in rounds:
            for name, send in senders.items():
                runs.setdefault(name, []).append(send(these))
        memory = {name: server.gigabytes() for name, server in servers.items()}
        operations = _operations(folder, rounds[0][:16], engine)

    header = ["", "memes a second", "memesift over it", "p50 ms", "p99 ms", "PSS GB", "mean score difference"]
    exact = next(its for name, its in runs.items() if name.startswith(peer.EAGER))
    rows = [[name, *_figures(its, runs[_OURS], exact, memory.get(name))] for name, its in runs.items()]
    print_table(f"{bench.rounds} rounds of {bench.round} new memes, from {callers} callers", header, rows)
    if on_gpu:
        print(f"\nA request to memesift holds {limits.BATCH_ITEMS} memes, so as many are in flight from fewer callers.")
    if "the starter" in runs:
        print(f"\nThe starter over the bare towers: {_ratios(runs['the starter'], runs[_BARE])}")
    for precision in dict.fromkeys(["fp32", engine.precision]):
        rate = _matrix_rate(Engine(engine.device, precision))
        print(f"Limit in {precision}: {rate / 1e9:.0f} G operations a second over {operations / 1e9:.1f} G", end=" ")
        print(f"a meme is {rate / operations:.1f} memes a second.", flush=True)


def _setups(on_gpu: bool) -> list[Setup]:
    cores = len(os.sched_getaffinity(0))
    workers = {1, min(4, cores), min(8, cores)} if on_gpu else {1, cores // 4 or 1, min(8, cores)}
    return [
        Setup(count, cores // count, batch) for count in sorted(workers) for batch in ((16, 64) if on_gpu else (1, 8))
    ]


def _trial_rate(runtime: str, folder: Path, rows: Sequence[Row], callers: int, setup: Setup) -> float:
    with plain_torchserve(runtime, folder, setup) as server:
        _send(server, callers, 1, rows[: setup.workers])
        rate = _send(server, callers, 1, rows).rate
    print(f"{runtime}, {setup}: {rate:.2f} memes a second", flush=True)
    return rate


def _send(server: Server, callers: int, batch: int, rows: Sequence[Row]) -> Run:
    return server.send(list(map(item, rows)), callers, batch)


def _bare_towers(bench: Bench, warm: Sequence[Row]) -> Callable[[Sequence[Row]], Run]:
    """In this process, on tensors that are ready: in batches on all the cores, or a meme to a core if faster."""
    towers, device = bench.scorer.model.encoder.towers, bench.scorer.model.engine.device
    pair = TowerPair(towers).to(device)

    @torch.inference_mode()
    def forward(inputs: Sequence[tuple[torch.Tensor, torch.Tensor]]) -> list[None]:
        pair.picture(torch.stack([pixels for pixels, _ in inputs]).to(device)).cpu()
        pair.text(torch.cat([tokens for _, tokens in inputs]).to(device)).cpu()
        return [None] * len(inputs)

    def in_batches(inputs: Sequence[tuple[torch.Tensor, torch.Tensor]]) -> None:
        for start in range(0, len(inputs), 8):
            forward(inputs[start : start + 8])

    def timed(way: Callable[..., object], rows: Sequence[Row]) -> Run:
        inputs = [(towers.pixels(row.meme.picture), towers.tokens([row.meme.text])) for row in rows]
        start = time.perf_counter()
        way(inputs)
        return Run(len(rows) / (time.perf_counter() - start), np.empty(0), np.empty(0))

    timed(in_batches, warm[:1])
    ways = [in_batches, lambda inputs: Engine(device).run(Job(forward, inputs))]
    return partial(timed, max(ways, key=lambda way: timed(way, warm[: len(warm) // 6 or 1]).rate))


def _figures(its: list[Run], ours: list[Run], exact: list[Run], gigabytes: float | None) -> list[str]:
    figures = [spread([run.rate for run in its]), "" if its is ours else _ratios(ours, its)]
    if gigabytes is None:
        return [*figures, "", "", "", ""]
    latencies = np.percentile(np.concatenate([run.latencies for run in its]), [50, 99])
    difference = np.mean([np.abs(one.scores - other.scores).mean() for one, other in zip(its, exact, strict=True)])
    return [*figures, *(f"{each:,.0f}" for each in latencies), f"{gigabytes:.2f}", f"{difference:.4f}"]


def _ratios(ours: list[Run], theirs: list[Run]) -> str:
    return spread([our.rate / their.rate for our, their in zip(ours, theirs, strict=True)])


def _operations(folder: Path, rows: Sequence[Row], engine: Engine) -> float:
    """A meme's multiplications and additions in matrix products and convolutions."""
    logits = peer.load_peer(peer.EAGER, folder, torch.get_num_threads(), engine.device)
    with torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.MATH), FlopCounterMode(display=False) as counter:
        for row in rows:
            logits([row.meme])
    return counter.get_total_flops() / len(rows)


def _matrix_rate(engine: Engine) -> float:
    """Operations a second, the best of several tries of one large product."""
    side, device = 8192 if engine.device.type == "cuda" else 2048, engine.device
    dtype = {"fp16": torch.float16, "bf16": torch.bfloat16}.get(engine.precision, torch.float32)
    square = torch.randn(side, side, device=device, dtype=dtype)
    if engine.precision == "int8":
        packed = torch.ops.onednn.qlinear_prepack(square.to(torch.int8), None)
        weights = packed, torch.ones(side), torch.zeros(side, dtype=torch.long)
        rest = None, 1.0, 0, torch.float32, "none", [], ""
        product = partial(torch.ops.onednn.qlinear_pointwise, square.abs().byte(), 1.0, 0, *weights, *rest)
    elif device.type == "cpu":
        packed = torch.ops.mkldnn._reorder_linear_weight(square, side)
        product = partial(torch.ops.mkldnn._linear_pointwise, square, packed, None, "none", [], "")
    else:
        product = partial(torch.mm, square, square)
    times = []
    for _ in range(10):
        start = time.perf_counter()
        product()[0, 0].item()
        times.append(time.perf_counter() - start)
    return 2 * side**3 / min(times)
