"""Gathers the labelled data of a retraining run, and splits it into training and evaluation sets."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from memesift.home import Home
from memesift.inputs.identity_sentences import IdentitySentences, read_identity_sentences
from memesift.matching.label_rules import are_among
from memesift.matching.near_duplicates import group_copies
from memesift.schema.meme import TRAINING_SPLITS, Example, Meme, Split
from memesift.schema.policy import HATE
from memesift.schema.settings import Settings
from memesift.schema.version import Version
from memesift.stats.gate import describe_missing_labels, lacking
from memesift.stats.splits import arrange


@dataclass(frozen=True)
class Labelled:
    """Memes that a model is measured on."""

    memes: list[Meme]
    violates: NDArray[np.bool_]

    @classmethod
    def of(cls, examples: list[Example]) -> "Labelled":
        return cls([each.meme for each in examples], np.array([each.violates for each in examples], bool))

    @cached_property
    def groups(self) -> NDArray[np.int64]:
        return group_copies(self.memes)

    def lacking(self, least: int) -> tuple[int, int]:
        return lacking(self.violates, self.groups, least)


@dataclass(frozen=True)
class RetrainData:
    examples: list[Example]
    live_examples: list[Example]
    """The examples that the live version was made with."""
    fixed: Labelled
    held_back: Labelled
    mentions: IdentitySentences
    reserved: set[str]
    """The texts of the identity sentences, which nothing may be trained on."""
    without_picture: int
    labels: list[Example] = field(default_factory=list)
    """People's labels that can be trained or evaluated on, before they are given splits."""

    @cached_property
    def new(self) -> list[Example]:
        """People's labels that the live version was not made with."""
        known = {(each.meme.key, each.violates) for each in self.live_examples if not each.is_pseudo}
        return [each for each in self.examples if (each.meme.key, each.violates) not in known]

    def can_evaluate(self, least: int) -> bool:
        """Returns whether the fixed set or the held-back labels have enough of each class for the gate to decide."""
        return not (any(self.fixed.lacking(least)) and any(self.held_back.lacking(least)))

    def can_calibrate(self, least: int) -> bool:
        """Returns whether the labels to train on have `least` of each class."""
        violates = [each.violates for each in learnt(self.examples)]
        return min(violates.count(True), violates.count(False)) >= least

    def why_too_little(self, settings: Settings, policy: str) -> str | None:
        if not self.can_evaluate(settings.gate_least):
            fixed, held_back = (each.lacking(settings.gate_least) for each in (self.fixed, self.held_back))
            return describe_missing_labels(fixed, held_back, settings.held_back_share, policy)
        taught = {split: {e.violates for e in self.examples if e.split == split} for split in TRAINING_SPLITS}
        if len(taught["train"]) < 2 or len(taught["holdout"]) == 1:
            return "The labels to train on are not of both classes. Trusted ones are for the gate, so add others too."
        return None


def gather(
    home: Home, live: Version, read: Callable[[list[Meme]], list[Meme]] = list, *, hold_all_back: bool = False
) -> RetrainData:
    """Returns the examples of the live version's first ancestor and of its policy, and the labels, divided into splits.

    It does not start from the live version's own examples, so that a label that was undone leaves no trace. `read`
    adds the readings that pictures lack. With `hold_all_back`, every label that the gate can use is kept for it.
    """
    first, policy = live, live.card.policy
    while first.card.parent:
        first = home.versions.of(policy).get(first.card.parent)
    live_examples, mentions = (
        home.versions.examples(live.version),
        read_identity_sentences(home.settings.harmless_sentences),
    )
    base = live_examples if first is live else home.versions.examples(first.version)
    if policy != HATE:  # whose examples only illustrate its rule
        from_files = {each.meme.key for each in base}
        base = [*base, *(each for each in home.policies.examples(policy) if each.meme.key not in from_files)]
    labels, without_picture = home.labels.examples(policy)
    disputed = are_among([each.meme for each in base], home.labels.disputed(policy))
    base = [each for each, waits in zip(base, disputed, strict=True) if each.split == "val" or not waits]
    reserved = mentions.texts()
    labels = [label for label in labels if reserved.isdisjoint(each.text for each in label.meme.wordings)]
    base, labels = _with_readings(base, read), _with_readings(labels, read)
    share = 1 if hold_all_back else home.settings.held_back_share
    examples = arrange(base, labels, [each.meme for each in learnt(live_examples)], share)

    def unseen(split: Split) -> Labelled:
        its = [each for each in examples if each.split == split]
        seen = are_among([each.meme for each in its], (each.meme for each in learnt([*live_examples, *examples])))
        return Labelled.of([each for each, out in zip(its, seen, strict=True) if not out])

    fixed, held_back = unseen("val"), unseen("held_back")
    return RetrainData(examples, live_examples, fixed, held_back, mentions, reserved, without_picture, labels)


def _with_readings(examples: list[Example], read: Callable[[list[Meme]], list[Meme]]) -> list[Example]:
    memes = read([each.meme for each in examples])
    return [replace(each, meme=meme) for each, meme in zip(examples, memes, strict=True)]


def learnt(examples: list[Example]) -> list[Example]:
    return [each for each in examples if each.split in TRAINING_SPLITS]


def training_signature(examples: list[Example]) -> set[tuple[str, bool, bool]]:
    """Returns a set that is equal for two lists of examples that would train the same model."""
    return {(each.meme.key, each.violates, each.is_pseudo) for each in learnt(examples)}
