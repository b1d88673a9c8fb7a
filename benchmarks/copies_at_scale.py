"""Measures the time and the memory that matching takes with a million listed hashes and 100,000 labelled memes.

The hashes are random. A labelled meme has words from real posts, and a real meme's signature with its signs shuffled.
One in ten has the same real template instead. Times are CPU times on one thread.
"""

import csv
import random
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import numpy as np
import psutil
import typer
from altered_copies import TUNED_ON
from copies import TUNING_MEMES, Post, matched, read_posts
from tables import print_table

from memesift.inputs.hash_lists import hash_list_lines, read_hash_list
from memesift.inputs.memes import make_meme, picture_text, with_reading
from memesift.inputs.pictures.fingerprints import fingerprints
from memesift.matching.copy_index import CopyIndex
from memesift.matching.copy_rules import match_copy
from memesift.matching.hash_index import HashIndex
from memesift.matching.list_index import ListIndex
from memesift.matching.signatures import Signature
from memesift.schema.meme import Meme

HASHES, LABELS, QUERIES = 1_000_000, 100_000, 100


def milliseconds(work: Callable, inputs: Sequence) -> tuple[str, list]:
    """Returns the mean time with its 95% interval, and the results."""
    times, results = [], []
    work(inputs[0])
    for each in inputs:
        start = time.process_time()
        results.append(work(each))
        times.append(1000 * (time.process_time() - start))
    mean, reach = np.mean(times), 1.96 * np.std(times) / np.sqrt(len(times))
    return f"{mean:.1f} ({mean - reach:.1f} to {mean + reach:.1f})", results


def built(name: str, build: Callable):
    process = psutil.Process()
    start, memory = time.process_time(), process.memory_info().rss
    result = build()
    print(
        f"{name}: {time.process_time() - start:.1f} s, {(process.memory_info().rss - memory) / 1e6:.0f} MB", flush=True
    )
    return result


def shuffled(meme: Meme, draw: np.random.Generator) -> Meme:
    signature = Signature.from_bytes(meme.picture.signature)
    signs = draw.choice(np.array([-1, 1], np.float32), signature.sketches[0].coefficients.shape)
    sketches = tuple(each._replace(coefficients=each.coefficients * signs) for each in signature.sketches)
    return replace(meme, picture=replace(meme.picture, signature=replace(signature, sketches=sketches).to_bytes()))


def as_read(meme: Meme) -> Meme:
    return with_reading(make_meme(meme.picture, "", ""), picture_text(meme.text, unreadable=False, reader=""))


def main(data: Annotated[Path, typer.Argument(help="The folder of the public data sets.")]) -> None:
    draw, generator = random.Random(0), np.random.default_rng(0)
    posts = draw.sample(read_posts(data / "harmeme/train.jsonl")[TUNING_MEMES:], 2 * QUERIES)
    memes = [make_meme(post.picture, post.text, "") for post in posts]
    with (data / "measuring-hate/train.csv").open(newline="") as file:
        sentences = [row["text"].lower().split() for row in csv.DictReader(file)]

    known, new = sentences[1000:], sentences[:1000]

    def caption(among: list[list[str]]) -> str:
        return " ".join(word for words in draw.sample(among, 2) for word in words[: draw.randint(2, 10)])

    labelled, template = memes[:QUERIES], memes[0]
    for number in range(QUERIES, LABELS):
        meme = shuffled(draw.choice(memes), generator) if number % 10 else template
        labelled.append(replace(meme, text=caption(known)))
    hashes = generator.bytes(32 * HASHES)
    index = CopyIndex()
    built("Indexing the labelled memes", lambda: index.add(enumerate(labelled)))
    listed = built("Indexing the hashes, which take 32 MB themselves", lambda: ListIndex(hashes))

    def match(meme: Meme) -> tuple[int, bool]:
        listed.nearest(meme.picture.pdq_variants)
        candidates = index.candidates(meme)
        return len(candidates), any(match_copy(labelled[number], meme) for number in candidates)

    copies = [Post(draw.choice(list(TUNED_ON.values()))(post.image, draw), post.text) for post in posts[:QUERIES]]
    kinds = {
        "An unrelated meme": memes[QUERIES:],
        "An unrelated meme whose words were read": [as_read(meme) for meme in memes[QUERIES:]],
        "A new caption on the shared template": [replace(template, text=caption(new)) for _ in range(QUERIES)],
        "An altered copy, with its text": [make_meme(post.picture, post.text, "") for post in copies],
        "An altered copy, with no words known": [make_meme(post.picture, "", "") for post in copies],
    }
    rows = []
    for name, queries in kinds.items():
        cost, results = milliseconds(match, queries)
        rows.append(
            [name, cost, f"{np.mean([each for each, _ in results]):.1f}", matched([each for _, each in results])]
        )
    print_table("Matching one post against both indexes.", ["post", "ms", "candidates", "matched"], rows)

    flat = HashIndex((None, hashes[start : start + 32]) for start in range(0, len(hashes), 32))
    parts = {
        "The hash list, for all of a picture's hashes": lambda meme: listed.nearest(meme.picture.pdq_variants),
        "faiss's flat scan, for one hash": lambda meme: flat.near(meme.pdq),
        "Proposing labelled memes": index.candidates,
        "Computing the hashes and the signature": lambda meme: fingerprints(meme.picture.pixels()),
    }
    print_table(
        "The parts.", ["part", "ms"], ([name, milliseconds(work, memes[QUERIES:])[0]] for name, work in parts.items())
    )
    with TemporaryDirectory() as folder:
        for form in ("text", "csv"):
            with (path := Path(folder) / form).open("w") as file:
                file.writelines(hash_list_lines(hashes, "shared", form))
            assert built(f"Reading the hashes as {form}", lambda path=path: read_hash_list(path)).hashes == hashes


if __name__ == "__main__":
    typer.run(main)
