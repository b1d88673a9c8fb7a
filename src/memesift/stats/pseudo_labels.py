"""Which of a model's own predictions it may learn from."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

import numpy as np

from memesift.matching.label_rules import are_among
from memesift.matching.near_duplicates import are_copies
from memesift.schema.card import ScoreCounts
from memesift.schema.meme import Example, LabelSource, Meme
from memesift.schema.recipes.parts import PseudoLabels
from memesift.stats.thresholds import CUTS, HATEFUL_FROM, least_precision


class Prediction(NamedTuple):
    """An unlabelled meme, as the live model sees it."""

    meme: Meme
    source: LabelSource
    sender: str | None
    raw: float
    score: float
    far: bool


class Selected(NamedTuple):
    examples: list[Example]
    fell: dict[str, int]


def pseudo_label(probability: float, low: float, high: float) -> bool | None:
    """FixMatch's rule: a confident prediction is a label. None when it is not confident."""
    if probability >= high:
        return True
    return False if probability <= low else None


def measured_thresholds(counts: ScoreCounts, precision: float, base_rate: float) -> tuple[float, float]:
    """The widest low and high thresholds that held-out memes show to have `precision`. Infinite where none does.

    Each class is taken to be as rare as it is in traffic or among those memes, whichever is harder on it.
    """
    rates = base_rate, counts.hateful[0] / (counts.hateful[0] + counts.harmless[0])
    # With the classes swapped and the scale reversed, the same sum gives the precision of "harmless".
    swapped = ScoreCounts(
        hateful=[counts.harmless[0], *(counts.harmless[0] - each for each in reversed(counts.harmless))],
        harmless=[counts.hateful[0], *(counts.hateful[0] - each for each in reversed(counts.hateful))],
    )
    low = CUTS[(CUTS < HATEFUL_FROM) & (least_precision(swapped, 1 - max(rates))[:0:-1] >= precision)]
    high = CUTS[(CUTS >= HATEFUL_FROM) & (least_precision(counts, min(rates)) >= precision)]
    return float(low.max(initial=-np.inf)), float(high.min(initial=np.inf))


def select(
    predictions: Sequence[Prediction], labelled: Sequence[Example], rules: PseudoLabels, low: float, high: float
) -> Selected:
    """`low` and `high` are the measured thresholds, which the paper's method does not use."""
    paper = rules.method == "paper"
    left, fell = sorted(predictions, key=lambda each: each.meme.key), {}  # a random order that is the same each turn

    def label(each: Prediction) -> bool | None:
        if rules.method == "none":
            return None
        return pseudo_label(each.raw, rules.low, rules.high) if paper else pseudo_label(each.score, low, high)

    def drop(step: str, falls: Sequence[bool]) -> None:
        fell[step] = int(sum(falls))
        left[:] = [each for each, out in zip(left, falls, strict=True) if not out]

    def beyond_cap(name: Callable[[Prediction], Hashable], cap: Callable[[Prediction], float]) -> list[bool]:
        seen: Counter[Hashable] = Counter()
        return [seen.update([name(each)]) or seen[name(each)] > cap(each) for each in left]

    drop("labelled", are_among([each.meme for each in left], (example.meme for example in labelled)).tolist())
    drop("repeated", beyond_cap(lambda each: each.meme.key, lambda _: 1))
    drop("unsure", [label(each) is None for each in left])
    drop("copy_of_a_judge", _would_leak([each.meme for each in left], labelled))
    if not paper:
        sizes = Counter(example.hateful for example in labelled if example.split == "train")
        drop("far", [each.far for each in left])
        drop(
            "sender_cap", beyond_cap(lambda each: each.sender, lambda each: rules.per_sender if each.sender else np.inf)
        )
        drop("class_cap", beyond_cap(label, lambda each: rules.per_class * sizes[bool(label(each))]))
    return Selected([Example(each.meme, bool(label(each)), source=each.source) for each in left], fell)


def _would_leak(memes: Sequence[Meme], labelled: Sequence[Example]) -> list[bool]:
    """Whether each has a picture or a text by which the model is judged."""
    judging = [example.meme for example in labelled if example.split != "train"]
    texts = {meme.text for meme in judging} - {each.meme.text for each in labelled if each.split == "train"} - {""}
    return [bool(copy) or meme.text in texts for meme, copy in zip(memes, are_copies(memes, of=judging), strict=True)]
