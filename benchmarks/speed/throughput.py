"""Sends new memes over HTTP to memesift and to each peer in turn, round after round."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack
from typing import NamedTuple

import numpy as np

from benchmarks.speed import fidelity, setups
from benchmarks.speed.bench import AS_IT_IS, Bench, serving
from benchmarks.speed.load import Run, Server, item, picture_alone
from benchmarks.speed.networks import bare_towers
from benchmarks.speed.peer import READER_AND_EAGER, TITLES
from benchmarks.speed.plain_torchserve import plain_torchserve
from benchmarks.tables import print_table, spread
from memesift.inputs.datafile import Row

_BARE_TOWERS = "the two bare towers, eager fp32, with no server"
_FASTEST = "small_picture"  # the shortcut, which a version takes by default only if it passed its check

Body = Callable[[Row], dict[str, str]]


class _Entrant(NamedTuple):
    server: AbstractContextManager[Server]
    traffic: str
    callers: int
    request_size: int = 1


def with_text(bench: Bench) -> None:
    _race(bench, "Memes with their text", item, bench.round, bench.peers, with_bare_towers=bench.is_fusion)


def pictures_alone(bench: Bench) -> None:
    """A round has half as many memes, as each takes about twice as long."""
    _race(bench, "Pictures alone", picture_alone, max(bench.round // 2, 1), [READER_AND_EAGER], with_bare_towers=False)


def _race(bench: Bench, title: str, body: Body, size: int, peers: Sequence[str], with_bare_towers: bool) -> None:
    """A peer does the same work whatever a meme's label is, so it gets only the traffic as the file has it."""
    measured = size * bench.rounds
    traffic = bench.traffic(measured + max(size // 4, 1))  # the last memes warm each server up
    ours, theirs = _ours(bench, list(traffic), size), _peers(bench, peers)
    with ExitStack() as held:
        entrants = ours | theirs
        with ThreadPoolExecutor(setups.CORES) as pool:
            started = pool.map(lambda each: held.enter_context(each.server), entrants.values())
            servers = dict(zip(entrants, started, strict=True))
        towers = bare_towers(bench, traffic[AS_IT_IS][measured:]) if with_bare_towers else None

        def send(name: str, part: slice) -> Run:
            if not (entrant := entrants.get(name)):
                return towers(traffic[AS_IT_IS][part])
            bodies = list(map(body, traffic[entrant.traffic][part]))
            return servers[name].send(bodies, entrant.callers, entrant.request_size)

        for name in entrants:
            send(name, slice(measured, None))
        runs: dict[str, list[Run]] = {name: [] for name in [*entrants, *[_BARE_TOWERS] * with_bare_towers]}
        for number in range(bench.rounds):
            for name, its in runs.items():
                its.append(send(name, slice(number * size, (number + 1) * size)))
                print(f"Round {number + 1}, {name}: {its[-1].rate:.2f} memes a second", flush=True)
        memory = {name: server.gigabytes() for name, server in servers.items()}

    _print_rates(f"{title}: {bench.rounds} rounds of {size}", runs, memory)
    _print_speed_ups({name: runs[name] for name in ours}, {name: runs[name] for name in runs if name not in ours})
    if exact := next((name for name in theirs if "fp32" in name), None):
        alike = (name for name, each in entrants.items() if each.traffic == AS_IT_IS)
        scores = {name: np.concatenate([run.scores for run in runs[name]]) for name in alike}
        rows = [[name, *fidelity.agreement(bench, scores[name], scores[exact])] for name in scores if name != exact]
        print_table(f"Agreement with {exact}", ["", *fidelity.AGREEMENT], rows)


def _ours(bench: Bench, kinds_of_traffic: Sequence[str], size: int) -> dict[str, _Entrant]:
    """Each has a home of its own, because they are sent the same memes."""
    variants = {f"memesift, {kind}": (kind, {}) for kind in kinds_of_traffic}
    if bench.is_fusion and not bench.is_generated:
        variants["memesift with no early exit"] = AS_IT_IS, {"early_exit": False}
        variants |= {f"memesift with {_FASTEST}, {kind}": (kind, {"early_exit": _FASTEST}) for kind in kinds_of_traffic}
    if bench.workers:
        variants[f"memesift with {bench.workers} workers"] = AS_IT_IS, {"workers": bench.workers}
    callers = max(min(bench.in_flight, size) // bench.request_size, 1)
    room = {"queue_size": max(bench.home.settings.queue_size, bench.in_flight)}
    return {
        name: _Entrant(serving(bench.new_home(), **room, **settings), kind, callers, bench.request_size)
        for name, (kind, settings) in variants.items()
    }


def _peers(bench: Bench, peers: Sequence[str]) -> dict[str, _Entrant]:
    chosen = {peer: setups.best_setup(bench, peer) for peer in peers}
    return {
        f"{TITLES[peer]} ({setup})": _Entrant(
            plain_torchserve(peer, bench.folder, setups.converted(bench, peer), setup), AS_IT_IS, setups.callers(bench)
        )
        for peer, setup in chosen.items()
    }


def _print_rates(title: str, runs: Mapping[str, list[Run]], gigabytes: Mapping[str, float]) -> None:
    rows = []
    for name, its in runs.items():
        row = [name, spread([run.rate for run in its]), f"{1e6 * np.mean([run.cpu_seconds for run in its]):,.0f}"]
        if name in gigabytes:
            latencies = np.percentile(np.concatenate([run.latencies for run in its]), [50, 99])
            rows.append([*row, *(f"{each:,.0f}" for each in latencies), f"{gigabytes[name]:.2f}"])
        else:
            rows.append([*row, "", "", ""])
    print_table(title, ["", "memes a second", "CPU seconds for a million", "p50 ms", "p99 ms", "PSS GB"], rows)


def _print_speed_ups(ours: Mapping[str, list[Run]], theirs: Mapping[str, list[Run]]) -> None:
    def speed_up(our: list[Run], their: list[Run]) -> str:
        by_round = spread([one.rate / other.rate for one, other in zip(our, their, strict=True)])
        return f"{by_round}; {sum(run.cpu_seconds for run in their) / sum(run.cpu_seconds for run in our):.2f}"

    rows = [[name, *(speed_up(our, their) for our in ours.values())] for name, their in theirs.items()]
    print_table("memesift's speed-up: in memes a second, and then in CPU time", ["over", *ours], rows)
