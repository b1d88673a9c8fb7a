"""Checks memesift's hashes and list files against the `threatexchange` package, and measures what a list then finds."""

import random
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import numpy as np
import typer
from altered_copies import TUNED_ON
from copies import TUNING_MEMES, Post, matched, read_posts
from tables import print_table
from threatexchange.cli.main import inner_main
from threatexchange.signal_type.pdq.signal import PdqSignal

from memesift.inputs.hash_lists import hash_list_lines, read_hash_list
from memesift.matching.list_index import ListIndex

KINDS = ["Rescaling and JPEG", "Mirror", "Rotation by 90 degrees", "Border", "Phone screenshot", "Crop of 1 to 10%"]


def check_files(hashes: bytes, folder: Path) -> None:
    """Has ThreatExchange read memesift's file, and memesift read each file that ThreatExchange then writes."""

    def threatexchange(*arguments: str) -> str:
        with redirect_stdout(StringIO()) as output:
            inner_main(arguments, folder / "state")
        return output.getvalue()

    def split(joined: bytes) -> set[bytes]:
        return {joined[start : start + 32] for start in range(0, len(joined), 32)}

    ours, theirs = folder / "ours.txt", folder / "theirs.txt"
    ours.write_text("".join(hash_list_lines(hashes, "shared", "text")))
    source = ["local_file", "--create", "shared", "--filename", str(ours), "--signal-type", "pdq"]
    threatexchange("config", "collab", "edit", *source)
    threatexchange("fetch", "--skip-index-rebuild")
    for options in (["--print-signals-only"], [], ["--csv"]):
        theirs.write_text(threatexchange("dataset", "--print-signals", *options))
        assert split(read_hash_list(theirs).hashes) == split(hashes), options
    assert theirs.read_text().startswith(next(hash_list_lines(hashes, "shared", "csv")))
    print("ThreatExchange reads memesift's list, and memesift reads the three forms that it writes.")


def main(data: Annotated[Path, typer.Argument(help="The folder of the public data sets.")]) -> None:
    draw = random.Random(0)
    posts = draw.sample(read_posts(data / "harmeme/train.jsonl")[TUNING_MEMES:], 100)
    theirs = {post: found for post in posts if post.picture.pdq and (found := PdqSignal.hash_from_bytes(post.data))}
    for name, ours in {
        "for lists": lambda each: each.pdq_variants[:32],
        "that is stored": lambda each: each.pdq,
    }.items():
        apart = [
            PdqSignal.compare_hash(ours(post.picture).hex(), each).distance.distance for post, each in theirs.items()
        ]
        print(f"The hash {name} is {np.median(apart):.0f} bits from ThreatExchange's, and at most {max(apart)}.")

    hashes = bytes.fromhex("".join(theirs.values()))
    with TemporaryDirectory() as folder:
        check_files(hashes, Path(folder))

    index, rows = ListIndex(hashes), []
    for kind in KINDS:
        copies = [Post(TUNED_ON[kind](post.image, draw)) for post in theirs]
        plain = [index.nearest(bytes.fromhex(PdqSignal.hash_from_bytes(post.data))) for post in copies]
        rows.append([kind, matched(plain), matched([index.nearest(post.picture.pdq_variants) for post in copies])])
    print_table(f"Copies of {len(theirs)} listed memes that are found.", ["change", "by one hash", "by memesift"], rows)


if __name__ == "__main__":
    typer.run(main)
