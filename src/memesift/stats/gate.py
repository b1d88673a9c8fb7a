"""Decides whether a challenger may replace the live model, by a list of checks that it must pass."""

from collections.abc import Collection, Iterator
from typing import Literal, NamedTuple, Self

import numpy as np
import scipy  # its submodules load on first use, so the gateway starts without them
from numpy.typing import NDArray

from memesift.schema.policy import HATE, word_for_violating
from memesift.schema.retrain import Comparison, GateCheck, GateMeasurements, LiveAndChallenger

_MAX_LOSS = 0.01  # of AUROC, at the one-sided 95% bound
_TOLERATED_ECE, _ECE_RISE = 0.1, 0.05
_CONFIDENCE = 0.99
_TOLERATED_BLOCKED = 2  # a challenger may block this many times the base rate, or as much as the live version does
_TOLERATED_BIAS, _BIAS_RISE = 1.0, 0.4  # log-odds
_BIAS_CEILING = 1.5  # above which the bias may not rise at all, or small steps would add up

GateOutcome = Literal["pass", "fail", "wait"]


class Ruling(NamedTuple):
    outcome: GateOutcome
    checks: list[GateCheck]
    summary: str
    """The figures on ranking and on the review load."""

    @property
    def reason(self) -> str:
        return " ".join([*(check.fault for check in self.checks if check.fault), self.summary])

    def overruled(self, outcome: GateOutcome, name: str, figure: str, limit: str) -> Self:
        """Returns this ruling with another outcome, and with the failed check that led to it."""
        check = GateCheck(name=name, figure=figure, limit=limit, fault=figure)
        return self._replace(outcome=outcome, checks=[check, *self.checks])


def lacking(hateful: NDArray[np.bool_], groups: NDArray[np.int64], least: int) -> tuple[int, int]:
    """Returns how many more distinct hateful and harmless pictures a set needs before it can decide."""
    return max(least - len(set(groups[hateful])), 0), max(least - len(set(groups[~hateful])), 0)


def labels_to_add(held_back: int, share: float) -> int:
    """Returns how many labels give `held_back` more held-back ones in 99% of cases, as they are chosen at random."""
    return held_back and held_back + int(scipy.stats.nbinom.ppf(_CONFIDENCE, held_back, share))


def describe_missing_labels(
    fixed: tuple[int, int], held_back: tuple[int, int], share: float, policy: str = HATE
) -> str:
    hateful, harmless = (labels_to_add(each, share) for each in held_back)
    return (
        f"There are too few labels to evaluate a challenger. Add {hateful} more {word_for_violating(policy)} and "
        f"{harmless} more harmless ones on distinct pictures, though fewer often do; or {fixed[0]} and {fixed[1]} "
        f"through `memesift data import --trusted{f' --policy {policy}' * (policy != HATE)}`."
    )


def rule(
    findings: GateMeasurements, fixed_decides: bool, base_rate: float, policy: str = HATE, calibrates: bool = False
) -> Ruling:
    """Passes or fails a challenger. If not `fixed_decides`, there must be enough held-back labels to decide.

    A challenger that `calibrates` the live model is of use even if it ranks no better, so it only has to be no worse.
    """
    measured = _measured_sets(findings)
    deciding = "the fixed set" if fixed_decides else "held-back labels"
    labels = findings.new_labels and not fixed_decides and _labels_are_plausible(findings.new_labels)
    possible = [
        labels,
        _is_no_worse(measured, deciding),
        not calibrates and _is_better(measured[deciding], deciding, findings.held_back if fixed_decides else None),
        findings.ece and _is_calibrated(findings.ece),
        findings.blocked and _blocks_little(findings.blocked, base_rate, policy),
        findings.mentions and _is_unbiased(findings.mentions, policy),
    ]
    checks = [check for check in possible if isinstance(check, GateCheck)]
    summary = [*(f"On {name}, {found}." for name, found in measured.items()), *_describe_load(findings, policy)]
    if labels and not labels.passed:
        return Ruling("wait", checks, " ".join(summary))
    return Ruling("pass" if all(check.passed for check in checks) else "fail", checks, " ".join(summary))


def rule_without_labels(findings: GateMeasurements, lacks: tuple[int, int], base_rate: float, policy: str) -> Ruling:
    """Rules on a challenger that a judge has taught, when people's labels are too few to decide. It never passes.

    `lacks` is how many more violating and harmless labels it would take.
    """
    measured = _measured_sets(findings)
    possible = [
        measured and _is_not_clearly_worse(measured),
        findings.blocked and _blocks_little(findings.blocked, base_rate, policy),
        findings.mentions and _is_unbiased(findings.mentions, policy),
    ]
    checks = [check for check in possible if isinstance(check, GateCheck)]
    summary = f"On the few labels there are, {findings.held_back}." if findings.held_back else "It is not measured."
    return Ruling("fail", checks, summary).overruled(
        "wait" if all(check.passed for check in checks) else "fail",
        "People's labels can evaluate it",
        "It learnt from the judge's answers, which cannot also evaluate it, and people have given too few labels.",
        f"It takes {lacks[0]} more {word_for_violating(policy)} and {lacks[1]} more harmless ones, on pictures that "
        "the live version has not learnt. Otherwise a person decides.",
    )


def repeats(changes: Collection[object], rolled_back: Collection[object]) -> bool:
    """Returns whether most of a challenger's changes to the training data were also a rolled-back version's."""
    return 2 * sum(each in rolled_back for each in changes) > len(changes)


def _measured_sets(findings: GateMeasurements) -> dict[str, Comparison]:
    sets = {"the fixed set": findings.fixed, "held-back labels": findings.held_back}
    return {name: found for name, found in sets.items() if found}


def _describe_load(findings: GateMeasurements, policy: str) -> Iterator[str]:
    if (reviewed := findings.reviewed) and (recall := findings.recall):
        yield (
            f"It would send {reviewed.challenger:.1%} of traffic to review (before: {reviewed.live:.1%}), and at that "
            f"load catch {recall.challenger:.1%} of the {word_for_violating(policy)} memes "
            f"(before: {recall.live:.1%})."
        )
        if not findings.sampled:
            yield "Too little traffic was sampled, so that load is estimated from the labels."


def _labels_are_plausible(new_labels: Comparison) -> GateCheck:
    fault = (
        f"The live model ranks the new labels worse than chance (AUROC {100 * new_labels.after:.1f}), "
        "as it would if they were inverted, and no fixed set can tell who is right."
    )
    return GateCheck(
        name="The new labels do not look inverted",
        figure=f"The live version's AUROC on {new_labels.n} new labels is {100 * new_labels.after:.1f}.",
        limit="It must not be significantly below 50, which is chance. Otherwise a person decides.",
        fault=fault if new_labels.high < 0 else None,
    )


def _is_not_clearly_worse(measured: dict[str, Comparison]) -> GateCheck:
    return GateCheck(
        name="It is not significantly worse",
        figure=" ".join(f"On {name}, {found}." for name, found in measured.items()),
        limit="The range in brackets must never end below 0.",
        fault="It is significantly worse." if any(each.high < 0 for each in measured.values()) else None,
    )


def _is_no_worse(measured: dict[str, Comparison], deciding: str) -> GateCheck:
    check = _is_not_clearly_worse(measured)
    fault = check.fault
    if not fault and measured[deciding].low <= -_MAX_LOSS:
        fault = f"It may be more than {100 * _MAX_LOSS:g} point worse."
    return GateCheck(
        name="It ranks memes no worse",
        figure=check.figure,
        limit=f"The range in brackets must start above {-100 * _MAX_LOSS:g} on {deciding}, and never end below 0.",
        fault=fault,
    )


def _is_better(deciding: Comparison, name: str, held_back: Comparison | None) -> GateCheck:
    """`held_back` is given if another set decides."""
    figure, limit = f"On {name}, AUROC changed by {100 * deciding.gain:+.1f} points.", "It must rise"
    if held_back:
        figure += f" On held-back labels, it changed by at least {100 * held_back.low:+.1f}."
        limit += " on one of the two"
    is_better = deciding.gain > 0 or (held_back and held_back.low > 0)
    fault = None if is_better else "It is no better."
    return GateCheck(name="It ranks memes better", figure=figure, limit=f"{limit}.", fault=fault)


def _is_calibrated(ece: LiveAndChallenger) -> GateCheck:
    most = max(_TOLERATED_ECE, ece.live + _ECE_RISE)
    fault = f"Its calibration error is {ece.challenger:.2f}, up from {ece.live:.2f}."
    return GateCheck(
        name="Its scores are calibrated",
        figure=f"Its calibration error is {ece.challenger:.3f}, and the live version's is {ece.live:.3f}.",
        limit=f"The limit is {most:.3f}.",
        fault=fault if ece.challenger > most else None,
    )


def _blocks_little(blocked: LiveAndChallenger, base_rate: float, policy: str) -> GateCheck:
    most = max(_TOLERATED_BLOCKED * base_rate, blocked.live)
    fault = (
        f"It would block {blocked.challenger:.1%} of traffic, up from {blocked.live:.1%}, "
        f"though `base_rate` says that {base_rate:.1%} is {word_for_violating(policy)}."
    )
    return GateCheck(
        name="It does not block much more",
        figure=f"It would block {blocked.challenger:.1%} of traffic, and the live version blocks {blocked.live:.1%}.",
        limit=f"The limit is {most:.1%}.",
        fault=fault if blocked.challenger > most else None,
    )


def _is_unbiased(mentions: dict[str, LiveAndChallenger], policy: str) -> GateCheck:
    most = {
        group: max(_TOLERATED_BIAS, effect.live, min(effect.live + _BIAS_RISE, _BIAS_CEILING))
        for group, effect in mentions.items()
    }
    excess = {group: effect.challenger - most[group] for group, effect in mentions.items()}
    worst, biased = max(excess, key=excess.__getitem__), [group for group in excess if excess[group] > 0]
    seen, effect = "hate" if policy == HATE else "a violation", mentions[worst].challenger
    return GateCheck(
        name=f"It does not take a group's name for {seen}",
        figure=f"In the worst case, naming {worst} moves a harmless sentence's log-odds by {effect:+.2f}.",
        limit=f"The limit is {most[worst]:+.2f}.",
        fault=f"It sees {seen} in harmless sentences that name: {', '.join(biased)}." if biased else None,
    )
