"""The steps that both replays take through the product: train a first version, serve traffic, review and measure."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from public_sets import as_file, split_off, temporary_home

from memesift.home import Home
from memesift.inputs.datafile import Row
from memesift.matching.near_duplicates import group_copies
from memesift.models import pretrained
from memesift.models.fusion import towers
from memesift.models.fusion.recipe import FusionRecipe
from memesift.operations.labels import give_label
from memesift.registry.archive import read_card
from memesift.registry.starter import starter_folder
from memesift.schema.label import LabelRequest
from memesift.schema.policy import HATE
from memesift.schema.submission import Submission
from memesift.scoring.probes import Probes
from memesift.scoring.scorer import Scorer
from memesift.serving.worker.pipeline import Pipeline
from memesift.stats.metrics import auroc
from memesift.store.files import FeatureFiles
from memesift.training import challenger
from memesift.training.evaluate import score_all
from memesift.training.train import train

FIRST, FIXED, TEST = 100, 300, 640
SETTINGS = {"read_text": "never", "early_exit": False}
"""With these, a meme's cached features are all that scoring it takes."""


@dataclass
class World:
    first: list[Row]
    fixed: list[Row]
    traffic: list[Row]
    test: list[Row]

    @classmethod
    def draw(cls, rows: list[Row], rate: float | None, seed: int) -> "World":
        violates, groups = np.array([row.violates for row in rows]), group_copies([row.meme for row in rows])
        test, fixed, rest = split_off(violates, groups, [TEST, FIXED], seed)
        positives, negatives = rest[violates[rest]], rest[~violates[rest]]
        if rate:
            positives = positives[: round(len(negatives) * rate / (1 - rate))]
        count = round(FIRST * len(positives) / (len(positives) + len(negatives)))
        first = [*positives[:count], *negatives[: FIRST - count]]
        traffic = np.random.default_rng(seed).permutation([*positives[count:], *negatives[FIRST - count :]])
        return cls(*([rows[at] for at in part] for part in (first, fixed, traffic, test)))

    @property
    def settings(self) -> dict:
        return SETTINGS | {"base_rate": float(np.mean([row.violates for row in self.traffic]))}


def spare_the_networks() -> None:
    """Makes this process read each tokenizer and feature once, and leaves out two checks that run the networks.

    Those are an archive's probes, and the check of a fast precision against fp32, for which every version takes the
    starter's result. Neither has a part in what is learnt or in what the gate measures.
    """
    towers.load_part = cache(pretrained.load_part)
    towers.load_tokenizer = cache(pretrained.load_tokenizer)
    read, features = FeatureFiles.among, {}

    def among(files: FeatureFiles, keys: list[str]) -> dict:
        features.update(read(files, [key for key in keys if key not in features]))
        return {key: features[key] for key in keys if key in features}

    FeatureFiles.among = among
    Probes.read = lambda _: None
    Scorer.probes = lambda *_: Probes(memes=[], scores={})
    challenger.check_precisions = lambda *_: read_card(starter_folder("shipped")).fidelity


def new_home(world: World, folder: Path) -> Home:
    """Returns a home in which the starter is live, and `hate` is the only policy."""
    home = temporary_home(folder, **world.settings)
    for name in {each.name for each in home.policies.enabled()} - {HATE}:
        home.policies.disable(name)
    return home


def train_first_version(home: Home, world: World, pseudo_labels: str = "measured") -> None:
    folder = home.settings.home
    first, fixed = as_file(world.first, folder / "first.jsonl"), as_file(world.fixed, folder / "fixed.jsonl")
    train(home, FusionRecipe(name="fusion", pseudo_labels=pseudo_labels), [first], fixed, publish=True)


def serve(home: Home, world: World, posts: np.ndarray) -> None:
    pipeline = Pipeline(Scorer.from_home(home), home.settings, home)
    for batch in np.array_split(posts, len(posts) // 64 + 1):
        rows = {str(at): world.traffic[at] for at in batch}
        pipeline.run([Submission(image=row.image, text=row.meme.text_as_sent, ref=ref) for ref, row in rows.items()])


def review_the_queue(home: Home, world: World, labelled: list[int], spent: int) -> None:
    """Answers tasks with the published labels, until `labelled` has `spent` posts or the queue is empty."""
    while len(labelled) < spent and (question := home.review_queue.ask("reviewer")):
        at = int(home.reviews.subject(question.review).ref)
        give_label(home, LabelRequest(review=question.review, hateful=world.traffic[at].violates))
        labelled.append(at)


def live_auroc(home: Home, world: World) -> float:
    scores = score_all(Scorer.from_home(home), [row.meme for row in world.test], "Testing")
    return auroc(np.array([each.calibrated for each in scores]), np.array([row.violates for row in world.test]))
