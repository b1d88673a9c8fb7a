"""Measures the live version of the usual home, in copies of that home. Run it on an idle machine:

python -m benchmarks.speed harmeme/train.jsonl
python -m benchmarks.speed --random fusion --peers eager    # seeded weights and generated memes, with no network
"""

import argparse
import os
import platform
import time
from pathlib import Path
from tempfile import TemporaryDirectory

os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")

import torch
from platformdirs import user_cache_path

from benchmarks.speed import fidelity, files, limit, networks, random_model, service, setups, throughput
from benchmarks.speed.bench import Bench
from benchmarks.speed.peer import EAGER
from benchmarks.speed.runtimes import RUNTIMES
from memesift.cli.options import open_home

PARTS = {
    "prepare": setups.prepare,
    "text": throughput.with_text,
    "picture": throughput.pictures_alone,
    "limit": limit.physical_limit,
    "model": networks.model_alone,
    "runtimes": networks.cpu_time_of_runtimes,
    "fidelity": fidelity.against_fp32,
    "latency": service.latency,
    "retraining": service.while_retraining,
    "memory": service.memory,
    "file": files.rate,
    "long-file": files.long_file,
}
_USUAL_PEERS = ["onnx-fp32", "onnx-int8", "openvino-fp32", "openvino-int8"]


def main() -> None:
    given = _parser().parse_args()
    with TemporaryDirectory() as work:
        if given.random:
            memes = random_model.publish(given.random, Path(work), given.round * (given.rounds + 1), given.tiny)
            given.memes, given.cache = memes, Path(work, "cache")
        sizes = given.rounds, given.round, given.peers, given.in_flight, given.request_size, given.workers
        bench = Bench(open_home(), given.memes, Path(work), given.cache.resolve(), *sizes, bool(given.random))
        if not bench.peers:  # only a fusion model can be exported, and the other runtimes are built for a CPU
            bench.peers = _USUAL_PEERS if bench.is_fusion and bench.device.type == "cpu" else [EAGER]
        on_gpu = bench.device.type == "cuda"
        processor = torch.cuda.get_device_name() if on_gpu else torch.backends.cpu.get_cpu_capability()
        print(f"{bench.card.recipe.name}, on {processor} with {setups.CORES} {platform.machine()} cores", flush=True)
        for name in given.only:
            started = time.perf_counter()
            PARTS[name](bench)
            print(f"\nThe part `{name}` took {time.perf_counter() - started:.0f} s.\n", flush=True)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("memes", nargs="?", type=Path, help="a data file")
    source.add_argument("--random", choices=["fusion", "visualbert"])
    parser.add_argument("--tiny", action="store_true", help="with --random, tiny networks, to try the benchmark itself")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=["text", "picture", "limit"])
    parser.add_argument("--peers", nargs="+", choices=[EAGER, *RUNTIMES], default=[])
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--round", type=int, default=32, help="memes in a round")
    parser.add_argument("--in-flight", type=int, default=32, help="memes that are sent and not yet answered")
    parser.add_argument("--request-size", type=int, default=1, help="memes in each request to memesift")
    parser.add_argument("--workers", type=int, help="also measure memesift with this many workers")
    cache = user_cache_path("memesift-speed")
    parser.add_argument("--cache", type=Path, default=cache, help=f"for the peers' networks, by default {cache}")
    return parser


main()
