"""Decides whether a challenger may replace the live model."""

from collections.abc import Collection, Iterator
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.stats import nbinom

from memesift.schema.policy import HATE, word_for_violating
from memesift.schema.retrain import Comparison, GateMeasurements

_MAX_LOSS = 0.01  # of AUROC, at the one-sided 95% bound
_TOLERATED_ECE, _ECE_RISE = 0.1, 0.05
_CONFIDENCE = 0.99
_TOLERATED_BLOCKED = 2  # a challenger may block this many times the base rate, or as much as the live version does
_TOLERATED_BIAS, _BIAS_RISE = 1.0, 0.4  # log-odds
_BIAS_CEILING = 1.5  # above which the bias may not rise at all, or small steps would add up


class Ruling(NamedTuple):
    outcome: Literal["pass", "fail", "wait"]
    reason: str


def lacking(hateful: NDArray[np.bool_], groups: NDArray[np.int64], least: int) -> tuple[int, int]:
    """Returns how many more distinct hateful and harmless pictures a set needs before it can decide."""
    return max(least - len(set(groups[hateful])), 0), max(least - len(set(groups[~hateful])), 0)


def describe_missing_labels(
    fixed: tuple[int, int], held_back: tuple[int, int], share: float, policy: str = HATE
) -> str:
    """Says how many labels to add. Labels are held back at random, so it asks for enough in 99% of cases."""
    hateful, harmless = (each and each + int(nbinom.ppf(_CONFIDENCE, each, share)) for each in held_back)
    return (
        f"There are too few labels to judge a challenger. Add {hateful} more {word_for_violating(policy)} and "
        f"{harmless} more harmless ones on distinct pictures, though fewer often do; or {fixed[0]} and {fixed[1]} "
        f"through `memesift data import --trusted{f' --policy {policy}' * (policy != HATE)}`."
    )


def rule(
    findings: GateMeasurements, fixed_decides: bool, base_rate: float, policy: str = HATE, calibrates: bool = False
) -> Ruling:
    """Passes or fails a challenger. If not `fixed_decides`, there must be enough held-back labels to decide.

    A challenger that `calibrates` the live model is of use even if it ranks no better, so it only has to be no worse.
    """
    sets = {"the fixed set": findings.fixed, "held-back labels": findings.held_back}
    rankings = [f"On {name}, {found}." for name, found in sets.items() if found]
    figures = " ".join([*rankings, *_describe_load(findings, policy)])
    faults = [*_ranking_faults(findings, fixed_decides, calibrates), *_behaviour_faults(findings, base_rate, policy)]
    if not fixed_decides and findings.new_labels and findings.new_labels.high < 0:
        doubt = (
            f"The live model ranks the new labels worse than chance (AUROC {100 * findings.new_labels.after:.1f}), "
            "as it would if they were inverted, and no fixed set can tell who is right."
        )
        return Ruling("wait", " ".join([doubt, *faults, figures]))
    return Ruling("fail" if faults else "pass", " ".join([*faults, figures]))


def repeats(changes: Collection[object], rolled_back: Collection[object]) -> bool:
    """Returns whether most of a challenger's changes to the training data were also a rolled-back version's."""
    return 2 * sum(each in rolled_back for each in changes) > len(changes)


def _describe_load(findings: GateMeasurements, policy: str) -> Iterator[str]:
    if (reviewed := findings.reviewed) and (recall := findings.recall):
        yield (
            f"It would send {reviewed.challenger:.1%} of traffic to review (before: {reviewed.live:.1%}), and at that "
            f"load catch {recall.challenger:.1%} of the {word_for_violating(policy)} memes "
            f"(before: {recall.live:.1%})."
        )
        if not findings.sampled:
            yield "Too little traffic was sampled, so that load is estimated from the labels."


def _ranking_faults(findings: GateMeasurements, fixed_decides: bool, calibrates: bool) -> Iterator[str]:
    deciding = findings.fixed if fixed_decides else findings.held_back
    assert deciding
    if any(_is_a_loss(each) for each in (findings.fixed, findings.held_back)):
        yield "It is significantly worse."
    elif deciding.low <= -_MAX_LOSS:
        yield f"It may be more than {100 * _MAX_LOSS:g} point worse."
    elif deciding.gain <= 0 and not (calibrates or (findings.held_back and findings.held_back.low > 0)):
        yield "It is no better."


def _is_a_loss(comparison: Comparison | None) -> bool:
    return comparison is not None and comparison.high < 0


def _behaviour_faults(findings: GateMeasurements, base_rate: float, policy: str) -> Iterator[str]:
    if (ece := findings.ece) and ece.challenger > max(_TOLERATED_ECE, ece.live + _ECE_RISE):
        yield f"Its calibration error is {ece.challenger:.2f}, up from {ece.live:.2f}."
    if (blocked := findings.blocked) and blocked.challenger > max(_TOLERATED_BLOCKED * base_rate, blocked.live):
        yield (
            f"It would block {blocked.challenger:.1%} of traffic, up from {blocked.live:.1%}, "
            f"though `base_rate` says that {base_rate:.1%} is {word_for_violating(policy)}."
        )
    biased = [
        group
        for group, effect in findings.mentions.items()
        if effect.challenger > max(_TOLERATED_BIAS, effect.live, min(effect.live + _BIAS_RISE, _BIAS_CEILING))
    ]
    if biased:
        seen = "hate" if policy == HATE else "a violation"
        yield f"It sees {seen} in harmless sentences that name: {', '.join(biased)}."
