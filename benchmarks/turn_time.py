"""Times a turn, from `memesift retrain` to the new version answering. Run it on an idle machine."""

import json
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import httpx
import typer
from public_sets import HARMEME, as_file, read_rows, temporary_home
from tables import print_table

from memesift.inputs.datafile import Row
from memesift.operations.labels import import_labels
from memesift.operations.versions import promote
from memesift.schema.meme import Example
from memesift.training.datasets import keep_rows
from memesift.training.recipe_files import load_recipe
from memesift.training.train import train

BASE = 300


def grown(rows: list[Row], size: int) -> list[Row]:
    """Past the real memes, pictures get other captions of their class, so that every feature is still cached."""
    classes = [[row for row in rows if row.violates == each] for each in (True, False)]
    recaptioned = (
        replace(row, meme=replace(its[(at + step) % len(its)].meme, picture=row.meme.picture))
        for step in range(size // len(rows) + 1)
        for its in classes
        for at, row in enumerate(its)
    )
    return list(recaptioned)[:size]


def time_a_turn(folder: Path, place: Path, size: int) -> list[str]:
    home, pool = temporary_home(place), folder / "memotion/pool.csv"
    rows, val = read_rows(folder, HARMEME.train), as_file(read_rows(folder, HARMEME.val), place / "val.jsonl")
    train(home, load_recipe("fusion"), [as_file(rows[:: len(rows) // BASE], place / "base.jsonl")], val, publish=True)
    labelled = grown(rows, size)
    keep_rows(home, rows)
    import_labels(home, [Example(row.meme, row.violates) for row in labelled], "HarMeme", "import")

    command = [sys.executable, "-m", "memesift", "--home", str(place)]
    serve = [*command, "serve", "--port", "0", "--grpc-port", "0", "--json"]
    with subprocess.Popen(serve, stdout=subprocess.PIPE) as service:
        try:
            address = json.loads(service.stdout.readline())["http"]
            wait_for(address, "1")
            start = time.perf_counter()
            turn = json.loads(subprocess.check_output([*command, "retrain", "--pool", str(pool), "--json"]))
            trained = time.perf_counter() - start
            promote(home, turn["version"])
            wait_for(address, turn["version"])
            whole = time.perf_counter() - start
        finally:
            service.terminate()
    fits = 2 if turn["selection"]["control"] else 1
    return [f"{size:,}", turn["outcome"], str(fits), f"{trained:.0f} s", f"{whole:.0f} s"]


def wait_for(address: str, version: str) -> None:
    deadline = time.monotonic() + 300
    while (
        httpx.post(f"{address}/v1/classify", json={"text": "hello"}, trust_env=False).json().get("model_version")
        != version
    ):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Version {version} never answered.")
        time.sleep(0.5)


def main(
    folder: Annotated[Path, typer.Argument(exists=True, file_okay=False, resolve_path=True, help="Holds the sets.")],
    sizes: list[int] = (3000, 30_000),
) -> None:
    rows = []
    for size in sizes:
        with TemporaryDirectory() as place:
            rows.append(time_a_turn(folder, Path(place), size))
    print_table(
        "One turn, with Memotion as the pool", ["labelled memes", "outcome", "fits", "retrain", "to answering"], rows
    )


if __name__ == "__main__":
    typer.run(main)
