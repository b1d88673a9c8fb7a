"""Selects the predictions that a model may train on as pseudo-labels."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from typing import Generic, NamedTuple, Protocol, TypeVar

import numpy as np

from memesift.matching.label_rules import are_among
from memesift.matching.near_duplicates import are_copies
from memesift.schema.card import ScoreCounts
from memesift.schema.meme import Example, LabelSource, Meme
from memesift.schema.recipes.parts import PseudoLabels
from memesift.stats.thresholds import CUTS, HATEFUL_FROM, precision_lower_bound


class Prediction(NamedTuple):
    """The live model's prediction for an unlabelled meme."""

    meme: Meme
    source: LabelSource
    sender: str | None
    raw: float
    score: float
    far: bool


class Selected(NamedTuple):
    examples: list[Example]
    fell: dict[str, int]
    """How many predictions each filter dropped."""


class _AboutAMeme(Protocol):
    @property
    def meme(self) -> Meme: ...


T = TypeVar("T", bound=_AboutAMeme)


class Funnel(Generic[T]):
    """Applies filters in turn, and counts what each one drops."""

    def __init__(self, offered: Sequence[T]) -> None:
        self.remaining = sorted(offered, key=lambda each: each.meme.key)  # pseudo-random, and the same in every run
        self.fell: dict[str, int] = {}

    @property
    def memes(self) -> list[Meme]:
        return [each.meme for each in self.remaining]

    def drop(self, step: str, is_dropped: Sequence[bool]) -> None:
        self.fell[step] = int(sum(is_dropped))
        self.remaining[:] = [each for each, out in zip(self.remaining, is_dropped, strict=True) if not out]

    def cap(self, step: str, name: Callable[[T], Hashable], cap: Callable[[T], float]) -> None:
        """Drops all but the first `cap` of those with the same `name`."""
        seen: Counter[Hashable] = Counter()
        self.drop(step, [seen.update([name(each)]) or seen[name(each)] > cap(each) for each in self.remaining])


def pseudo_label(probability: float, low: float, high: float) -> bool | None:
    """Returns the label of a confident prediction, as FixMatch does, or None if the prediction is not confident."""
    if probability >= high:
        return True
    return False if probability <= low else None


def measured_thresholds(counts: ScoreCounts, precision: float, base_rate: float) -> tuple[float, float]:
    """Returns the loosest low and high thresholds that reach `precision` on held-out memes, or else infinities.

    Each class is assumed to have the lower of its two rates: the one in traffic, and the one among those memes.
    """
    rates = base_rate, counts.hateful[0] / (counts.hateful[0] + counts.harmless[0])
    # With the classes swapped and the scale reversed, the same sum gives the precision of "harmless".
    swapped = ScoreCounts(
        hateful=[counts.harmless[0], *(counts.harmless[0] - each for each in reversed(counts.harmless))],
        harmless=[counts.hateful[0], *(counts.hateful[0] - each for each in reversed(counts.hateful))],
    )
    low = CUTS[(CUTS < HATEFUL_FROM) & (precision_lower_bound(swapped, 1 - max(rates))[:0:-1] >= precision)]
    high = CUTS[(CUTS >= HATEFUL_FROM) & (precision_lower_bound(counts, min(rates)) >= precision)]
    return float(low.max(initial=-np.inf)), float(high.min(initial=np.inf))


def select(
    predictions: Sequence[Prediction], labelled: Sequence[Example], rules: PseudoLabels, low: float, high: float
) -> Selected:
    """Filters and labels predictions. `low` and `high` are measured thresholds, which the paper's method ignores."""
    paper, funnel = rules.method == "paper", Funnel(predictions)
    remaining = funnel.remaining

    def label(each: Prediction) -> bool | None:
        if rules.method == "none":
            return None
        return pseudo_label(each.raw, rules.low, rules.high) if paper else pseudo_label(each.score, low, high)

    funnel.drop("labelled", are_among(funnel.memes, (example.meme for example in labelled)).tolist())
    funnel.cap("repeated", lambda each: each.meme.key, lambda _: 1)
    funnel.drop("unsure", [label(each) is None for each in remaining])
    funnel.drop("copy_of_a_judge", would_leak(funnel.memes, labelled))
    if not paper:
        sizes = Counter(example.violates for example in labelled if example.split == "train")
        funnel.drop("far", [each.far for each in remaining])
        funnel.cap("sender_cap", lambda each: each.sender, lambda each: rules.per_sender if each.sender else np.inf)
        funnel.cap("class_cap", label, lambda each: rules.per_class * sizes[bool(label(each))])
    return Selected([Example(each.meme, bool(label(each)), source=each.source) for each in remaining], funnel.fell)


def would_leak(memes: Sequence[Meme], labelled: Sequence[Example]) -> list[bool]:
    """Returns whether each meme shares its picture or its text with the memes that evaluate the model."""
    evaluated = [example.meme for example in labelled if example.split != "train"]
    texts = {meme.text for meme in evaluated} - {each.meme.text for each in labelled if each.split == "train"} - {""}
    return [bool(copy) or meme.text in texts for meme, copy in zip(memes, are_copies(memes, of=evaluated), strict=True)]
