"""Measures how many of the copies that match when they are posted after a label are also found if they came before it.

The search for earlier copies ranks all stored memes by their codes, and stops at the first page with no copy. A copy
counts as found if it would be on the first page were it the only one, so the figures are lower bounds for that search.
"""

import random
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from altered_copies import HELD_OUT, TUNED_ON
from copies import TUNING_MEMES, Matcher, Pair, Post, matched, picture_outcomes, read_posts
from tables import print_table

from memesift.matching.copy_codes import Codes, Probe, codes_of, parse_codes
from memesift.schema.meme import Meme
from memesift.store.copy_search import PAGE

MEMES, MILLION = 30, 1_000_000


def on_the_first_page(probe: Probe, copies: Sequence[Meme], others: Codes) -> np.ndarray:
    found = np.zeros(len(copies), bool)
    for ranking in probe.rankings(np.concatenate([others, parse_codes(b"".join(map(codes_of, copies)))])):
        is_copy = ranking >= len(others)
        found[ranking[is_copy & (np.cumsum(~is_copy) < PAGE)] - len(others)] = True
    return found


def row(way: str, by_meme: Sequence[Sequence[Pair]], matcher: Matcher | None, stored: Sequence[Post]) -> list[str]:
    """Takes the pairs of each original. With no matcher, only the pictures are compared, as for a quarantine."""
    pairs, meme = [pair for its in by_meme for pair in its], (matcher or Matcher()).meme
    later = np.array(list(map(bool, matcher.outcomes(pairs) if matcher else picture_outcomes(pairs))))
    real = parse_codes(b"".join(codes_of(Matcher().meme(post)) for post in stored))
    generated = np.random.default_rng(0).integers(2**64, size=(MILLION, 4), dtype=np.uint64)
    generated *= real[np.arange(MILLION) % len(real)] > 0  # so that as many codes are absent
    originals = [meme(its[0].labelled) for its in by_meme]
    probes = [Probe.of(each) if matcher else Probe.of_picture(each.picture.signature) for each in originals]
    copies, figures = [[meme(pair.other) for pair in its] for its in by_meme], []
    for others in (real, np.concatenate([generated, real])):
        found = [on_the_first_page(probe, its, others) for probe, its in zip(probes, copies, strict=True)]
        figures.append(matched(later & np.concatenate(found)))
    return [way, matched(later), *figures]


def main(data: Annotated[Path, typer.Argument(help="The folder of the public data sets.")]) -> None:
    harmeme, religious = (
        read_posts(data / "harmeme/train.jsonl")[TUNING_MEMES:],
        read_posts(data / "religious/dev.jsonl"),
    )
    draw = random.Random(0)
    posts = draw.sample([*draw.sample(harmeme, 100), *draw.sample(religious, 100)], 100)[:MEMES]
    changes = [(change, random.Random(name)) for name, change in (TUNED_ON | HELD_OUT).items()]
    by_meme = [[Pair(post, Post(change(post.image, dice), post.text)) for change, dice in changes] for post in posts]
    ways = {"text given": Matcher(), "words read": Matcher({}), "picture alone": None}
    print_table(
        f"Copies of {MEMES} memes that match.",
        ["matched by", "posted later", f"earlier, among {len(harmeme):,} memes", "earlier, among a million more"],
        (row(way, by_meme, matcher, harmeme) for way, matcher in ways.items()),
    )


if __name__ == "__main__":
    typer.run(main)
