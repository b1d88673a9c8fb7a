"""`memesift score --input`: its rate beside the bare model's, and a long file that is killed half way."""

import json
import subprocess
import time
from collections.abc import Iterable, Iterator
from itertools import cycle, islice
from pathlib import Path

from benchmarks.speed.bench import Bench, command, decoded
from benchmarks.speed.load import gigabytes
from benchmarks.tables import spread
from memesift.inputs.datafile import Row

_LONG, _DISTINCT, _READINGS = 100_000, 100, 10
_LOOK_EVERY = 0.05  # seconds


def rate(bench: Bench) -> None:
    """Both from the first verdicts on, which leaves out loading."""
    rows, ratios = bench.memes(3 * bench.round), []
    file, lead = _write(bench.work / "rate.jsonl", rows), len(rows) // 3
    memes = list(map(decoded, rows))
    for _ in range(bench.rounds):
        policies = bench.policies()
        policies.score(memes[:1])
        start = time.perf_counter()
        policies.score(memes[lead:])
        bare = (len(rows) - lead) / (time.perf_counter() - start)
        seen = [(done, time.perf_counter()) for done, _ in _scoring(bench.new_home(), file)]
        (first, since), (last, until) = next(each for each in seen if each[0] >= lead), seen[-1]
        ratios.append((last - first) / (until - since) / bare)
        print(f"\nThe bare model: {bare:.1f} memes a second. A file: {ratios[-1] * bare:.1f}.", end="")
    print(f"\nThe ratio: {spread(ratios)}", flush=True)


def long_file(bench: Bench) -> None:
    """Its rows repeat a few memes, so that it takes minutes and not hours."""
    file, home = _write(bench.work / "long.jsonl", islice(cycle(bench.memes(_DISTINCT)), _LONG)), bench.new_home()
    readings: dict[int, float] = {}
    for killed_at in (_LONG // 2, None):
        for done, pid in _scoring(home, file):
            if 0 < (part := done * _READINGS // _LONG) < _READINGS and part not in readings:
                readings[part] = gigabytes(pid)
            if killed_at and done >= killed_at:
                break
    ids = [json.loads(line)["id"] for line in _output(file).read_text().splitlines()]
    print(f"\nPSS in GB along {_LONG:,} rows:", *(f"{each:.2f}" for each in readings.values()))
    print(f"Killed half way and run again, every row is there once and in order: {ids == list(range(_LONG))}")


def _write(path: Path, rows: Iterable[Row]) -> Path:
    lines = (
        {"id": n, "img": str(row.picture_file.resolve()), "text": row.meme.text_as_sent} for n, row in enumerate(rows)
    )
    path.write_text("\n".join(map(json.dumps, lines)))
    return path


def _output(file: Path) -> Path:
    return file.with_name(f"{file.stem}-verdicts.jsonl")


def _scoring(home: Path, file: Path) -> Iterator[tuple[int, int]]:
    """The rows done, whenever there are more, and the process. Leaving early kills it."""
    journal = file.with_name(f".{_output(file).name}.journal")
    journal.touch()
    score = command(home, "score", "--input", file, "--output", _output(file))
    with journal.open("rb") as lines, subprocess.Popen(score, stdout=subprocess.DEVNULL) as process:
        try:
            done, running = -1, True
            while running:
                time.sleep(_LOOK_EVERY)
                running = process.poll() is None
                if more := lines.read().count(b"\n"):
                    done += more
                    yield done, process.pid
        finally:
            process.kill()
