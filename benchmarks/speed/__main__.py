"""Measures the live version of the usual home, in copies of that home. Run it on an idle machine:

python -m benchmarks.speed harmeme/train.jsonl
python -m benchmarks.speed --random fusion    # seeded weights and generated memes, with no network
"""

import argparse
import os
import platform
from pathlib import Path
from tempfile import TemporaryDirectory

os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")

from benchmarks.speed import fidelity, files, random_model, service, throughput
from benchmarks.speed.bench import Bench
from memesift.cli.options import open_home

SECTIONS = {
    "throughput": throughput.against_peers,
    "fidelity": fidelity.against_fp32,
    "latency": service.latency,
    "retraining": service.while_retraining,
    "memory": service.memory,
    "file": files.rate,
    "long-file": files.long_file,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("memes", nargs="?", type=Path, help="a data file")
    source.add_argument("--random", choices=["fusion", "visualbert"])
    parser.add_argument("--only", nargs="+", choices=SECTIONS, default=list(SECTIONS))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--round", type=int, default=96, help="memes in a round; on a GPU, try 4096")
    given = parser.parse_args()
    with TemporaryDirectory() as work:
        if given.random:
            given.memes = random_model.publish(given.random, Path(work), max(given.round * (given.rounds + 2), 512))
        bench = Bench(open_home(), given.memes, Path(work), given.rounds, given.round)
        engine = bench.scorer.model.engine
        print(f"{bench.card.recipe.name}, in {engine.precision} on {engine.device}; {platform.machine()}", end=", ")
        print(f"{len(os.sched_getaffinity(0))} cores", flush=True)
        for name in given.only:
            SECTIONS[name](bench)


main()
