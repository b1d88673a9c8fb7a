"""Measures the model in this process, with no server, no decoding and no database."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor

from benchmarks.speed import fidelity, setups
from benchmarks.speed.bench import Bench, decoded
from benchmarks.speed.load import Run
from benchmarks.speed.peer import EAGER, TITLES, load_model
from benchmarks.tables import print_table, spread
from memesift.inputs.datafile import Row
from memesift.models.engine import Engine, Job
from memesift.models.fusion.towers import TowerPair
from memesift.schema import limits
from memesift.schema.policy import HATE

T = TypeVar("T")

_CPU_BATCH = 8


def model_alone(bench: Bench) -> None:
    """Prints the rate of the model on decoded memes, and that of its towers on ready tensors, beside eager PyTorch.

    Where the towers are much faster than the model, or the model than the service, the cores are the limit.
    """
    rows, policies = bench.memes(bench.round * (bench.rounds + 1)), bench.policies()
    warm, *rounds = (rows[start : start + bench.round] for start in range(0, len(rows), bench.round))
    engine, eager = policies.hate.model.engine, setups.in_this_process(bench, EAGER)
    ways = {
        f"the model, memesift in {engine.precision}": _on_memes(policies.score, limits.BATCH_ITEMS),
        "the model, eager fp32": _on_memes(eager, _batch(engine)),
    }
    if bench.is_fusion:
        ways[f"the towers, memesift in {engine.precision}"] = bare_towers(bench, warm, engine)
        ways["the towers, eager fp32"] = bare_towers(bench, warm)
    for way in ways.values():
        way(warm)
    rates = np.array([[way(these).rate for way in ways.values()] for these in rounds]).T
    table = [
        [name, spread(rates[at]), "" if at % 2 == 0 else spread(rates[at - 1] / rates[at])]
        for at, name in enumerate(ways)
    ]
    print_table(f"With no server: {bench.rounds} rounds of {bench.round}", ["", "memes a second", "speed-up"], table)


def cpu_time_of_runtimes(bench: Bench) -> None:
    """Scores one meme at a time on each runtime in turn. It takes CPU time, so the machine need not be idle."""
    first, *memes = map(decoded, bench.memes(bench.round + 1))
    policies = bench.policies(early_exit=False)
    ours = f"memesift, {policies.hate.model.engine.precision}, with no early exit"
    with setups.on_one_thread():
        ways = {ours: lambda some: [each[HATE].calibrated for each in policies.score(some)]}
        ways |= {TITLES[peer]: setups.in_this_process(bench, peer) for peer in dict.fromkeys([EAGER, *bench.peers])}
        for way in ways.values():
            way([first])
        found = np.array([[_cpu_time_and_score(way, meme) for way in ways.values()] for meme in memes])
    seconds, scores = found.T  # each is (ways, memes)
    table = [
        [name, f"{1000 * took.mean():.0f}", spread(took / seconds[0]), *fidelity.agreement(bench, its, scores[1])]
        for name, took, its in zip(ways, seconds, scores, strict=True)
    ]
    header = ["", "CPU ms a meme", "times memesift's", *fidelity.AGREEMENT]
    print_table(f"The model on each runtime, and its agreement with eager fp32, on {len(memes)} memes", header, table)


def bare_towers(bench: Bench, trial: Sequence[Row], engine: Engine | None = None) -> Callable[[Sequence[Row]], Run]:
    """Returns a function that times the two towers on ready tensors, as the engine builds them or else in eager fp32.

    They run in batches on all the cores, or with one meme on each core, whichever is faster on the `trial` memes.
    """
    towers = load_model(bench.folder, bench.device).encoder.towers
    picture, text = TowerPair(towers).children()
    if engine:
        engine.build(picture)
        engine.build(text)
        picture, text = engine.fixed_size(picture), engine.fixed_size(text)
    else:
        picture, text = (partial(_on_device, tower.to(bench.device), bench.device) for tower in (picture, text))

    @torch.inference_mode()
    def forward(inputs: Sequence[tuple[Tensor, Tensor]]) -> list[None]:
        picture(torch.stack([pixels for pixels, _ in inputs])).cpu()
        text(torch.cat([tokens for _, tokens in inputs])).cpu()
        return [None] * len(inputs)

    def timed(way: Callable[..., object], rows: Sequence[Row]) -> Run:
        return _timed(way, [(towers.pixels(row.meme.picture), towers.tokens([row.meme.text])) for row in rows])

    stock = Engine(bench.device)
    ways = [partial(_in_batches, forward, _batch(stock)), lambda inputs: stock.run(Job(forward, inputs))]
    timed(ways[0], trial[:1])
    return partial(timed, max(ways, key=lambda way: timed(way, trial[: _batch(stock)]).rate))


def _on_device(network: Callable[[Tensor], Tensor], device: torch.device, inputs: Tensor) -> Tensor:
    return network(inputs.to(device))


def _batch(engine: Engine) -> int:
    return limits.BATCH_ITEMS if engine.device.type == "cuda" else _CPU_BATCH


def _on_memes(score: Callable[..., object], batch: int) -> Callable[[Sequence[Row]], Run]:
    return lambda rows: _timed(partial(_in_batches, score, batch), list(map(decoded, rows)))


def _in_batches(function: Callable[[Sequence[T]], object], size: int, inputs: Sequence[T]) -> None:
    for start in range(0, len(inputs), size):
        function(inputs[start : start + size])


def _timed(function: Callable[[Sequence[T]], object], inputs: Sequence[T]) -> Run:
    used, start = time.process_time(), time.perf_counter()
    function(inputs)
    rate = len(inputs) / (time.perf_counter() - start)
    return Run(rate, np.empty(0), np.empty(0), (time.process_time() - used) / len(inputs))


def _cpu_time_and_score(scores: Callable[[Sequence[T]], Sequence[float]], meme: T) -> tuple[float, float]:
    used = time.process_time()
    [score] = scores([meme])
    return time.process_time() - used, score
