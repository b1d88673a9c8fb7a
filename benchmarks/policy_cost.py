"""Measures what twenty policies cost a post, against `hate` alone, through the worker's pipeline with its recording.

The homes take turns on the same posts with one loaded encoder, so a busy machine slows them alike.
"""

import time
from dataclasses import replace
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import numpy as np
import typer
from public_sets import HARMEME, read_rows
from tables import bootstrapped, print_table

from memesift.cli.options import open_home
from memesift.home import Home
from memesift.models.cache import MemoryCache
from memesift.models.fusion.model import Fusion
from memesift.models.fusion.pairing import Pairing
from memesift.policies.shipped import shipped_names
from memesift.registry.model_store import add_version
from memesift.schema.policy import HATE, PolicyDefinition
from memesift.schema.submission import Submission
from memesift.scoring.scorer import Scorer
from memesift.serving.worker.pipeline import Pipeline
from memesift.store.database import in_chunks
from memesift.training.fusion.fit import fit_head

TOPICS = [
    *("gambling", "cryptocurrency", "firearms for sale", "illegal drugs", "tobacco", "alcohol", "weight-loss pills"),
    *("film spoilers", "counterfeit goods", "pirated software", "dating services", "payday loans", "animal cruelty"),
]
"""With the seven shipped policies, these make twenty."""
ALONE, WORDS, HEADS = "hate alone", "rules", "trained heads"


class Cache(MemoryCache):
    def clear(self) -> None:
        self._recent.clear()


def with_twenty_policies(home: Home) -> Home:
    for name in shipped_names():
        home.policies.enable(name)
    for topic in TOPICS:
        home.policies.add(PolicyDefinition(name=topic.replace(" ", "-"), rule=f"Posts about {topic}."), "benchmark")
    return home


def with_heads(home: Home, starter: Fusion, shape: Pairing, labels: int) -> Home:
    """Gives each policy but `hate` a head that was fitted on random features, as its cost depends only on its size."""
    dice, card = np.random.default_rng(0), home.versions.get().card
    memes = [[Pairing(*(dice.normal(size=len(part)).astype(np.float32) for part in shape))] for _ in range(labels)]
    fitted = starter.with_rule("Anything.")
    fit_head(fitted, memes, np.arange(labels) % 10 == 0, np.arange(labels), np.ones(labels, bool))
    for policy in (each for each in home.policies.enabled() if each.name != HATE):
        model = replace(starter.with_rule(policy.rule), head=fitted.head)
        with TemporaryDirectory() as folder:
            model.save(Path(folder))
            its = card.model_copy(update={"policy": policy.name, "recipe": model.recipe})
            add_version(home, Path(folder), its, [], policy.name, live=True)
    return home


def cpu_seconds(pipeline: Pipeline, batches: list[list[Submission]]) -> float:
    started = time.process_time()
    for batch in batches:
        assert not any("policy_unavailable" in each.warnings for each in pipeline.run(batch).results)
    return time.process_time() - started


def compare(pipelines: dict[str, Pipeline], cache: Cache, posts: list[Submission], batch_size: int) -> list[str]:
    """Each round has two batches, as an encoder remembers the last one. The order of the homes rotates."""
    rounds = list(in_chunks(list(in_chunks(posts, batch_size)), 2))
    seconds = {name: np.zeros(len(rounds)) for name in pipelines}
    for number, batches in enumerate(rounds):
        for name in np.roll([*pipelines], number):
            cache.clear()
            seconds[name][number] = cpu_seconds(pipelines[name], batches)

    def more(name: str) -> str:
        groups = np.arange(len(rounds))
        return bootstrapped(lambda at: seconds[name][at].sum() / seconds[ALONE][at].sum() - 1, groups, "+.1f")

    return [
        str(batch_size),
        str(len(posts)),
        f"{1000 * seconds[ALONE].sum() / len(posts):.0f}",
        more(WORDS),
        more(HEADS),
    ]


def main(
    folder: Annotated[Path, typer.Argument(exists=True, file_okay=False, resolve_path=True, help="Holds the sets.")],
    memes: Annotated[int, typer.Option(help="Posts with a picture and a text, for each batch size.")] = 80,
    texts: Annotated[int, typer.Option(help="Posts with only a text, for each batch size.")] = 80,
    batch_sizes: list[int] = (1, 8),
    labels: Annotated[int, typer.Option(help="How many labels each head is fitted on.")] = 256,
) -> None:
    rows, cache = read_rows(folder, HARMEME.val), Cache()
    kinds = {
        "a bare text": (texts, (Submission(text=row.meme.text_as_sent) for row in cycle(rows) if row.meme.text)),
        "a meme": (memes, (Submission(image=row.read_image(), text=row.meme.text_as_sent) for row in cycle(rows))),
    }
    with TemporaryDirectory() as place:
        homes = {name: open_home(home=Path(place, name)) for name in (ALONE, WORDS, HEADS)}
        scorer = Scorer.from_home(homes[ALONE], cache=cache)
        for policy in (each for each in homes[ALONE].policies.enabled() if each.name != HATE):
            homes[ALONE].policies.disable(policy.name)
        with_twenty_policies(homes[WORDS])
        [[shape, *_]] = scorer.model.encoder.pairings([rows[0].meme])
        with_heads(with_twenty_policies(homes[HEADS]), scorer.model, shape, labels)
        pipelines = {name: Pipeline(scorer, home.settings, home, cache) for name, home in homes.items()}
        for pipeline in pipelines.values():
            pipeline.run([Submission(text="warming up")])
        table = [
            [kind, *compare(pipelines, cache, [next(posts) for _ in range(count)], size)]
            for kind, (count, posts) in kinds.items()
            for size in batch_sizes
        ]
    header = ["post", "batch size", "posts", "CPU ms a post, hate alone", "20 rules, % more", "20 heads, % more"]
    print_table(f"Twenty policies in {scorer.model.engine.precision}, with 95% intervals", header, table)


if __name__ == "__main__":
    typer.run(main)
