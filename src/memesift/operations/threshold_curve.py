"""Estimates the review load, the precision and the recall at each review threshold, for the Models page's slider."""

from collections.abc import Sequence

import numpy as np

from memesift.schema.card import ModelCard, Thresholds
from memesift.schema.overview import Estimate, ThresholdCurve, ThresholdPoint
from memesift.schema.settings import Settings
from memesift.stats.rates import Rate
from memesift.stats.thresholds import CUTS, LEAST_SCORES, effective_targets, settings_for

_ASSUMED_TRAFFIC = 10_000  # memes a day
_STEPS = {cut for cut in CUTS.round(3).tolist() if 0 < cut < 1}


def threshold_curve(
    card: ModelCard, thresholds: Thresholds, recent: Sequence[float], traffic: int | None, settings: Settings
) -> ThresholdCurve | None:
    """`recent` has the version's latest scores. Returns None if it has too few, and no held-out scores either."""
    scores = np.array(recent if len(recent) >= LEAST_SCORES else [])
    if not (len(scores) or card.is_calibrated):
        return None
    base_rate = effective_targets(card.recipe, settings_for(card.policy, settings)).base_rate
    violating, harmless = card.held_out_scores.hateful, card.held_out_scores.harmless
    block = np.inf if thresholds.block is None else thresholds.block

    def share_between(low: float, high: float) -> Estimate:
        if len(scores):
            return _measured(Rate.among((scores >= low) & (scores < high)))
        if card.traffic_shares:  # the size of that sample is not stored, so the interval is that of the smallest
            share = _between(card.traffic_shares, low, high)
            return _measured(Rate(round(share * LEAST_SCORES), LEAST_SCORES)).model_copy(update={"value": share})
        parts = (dict(_held_out(counts, low, high)) for counts in (violating, harmless))
        of_violating, of_harmless = parts
        return Estimate(**{k: base_rate * of_violating[k] + (1 - base_rate) * of_harmless[k] for k in of_violating})

    def point(threshold: float) -> ThresholdPoint:
        recall = _held_out(violating, threshold, np.inf) if card.is_calibrated else None
        precision = recall and _precision(base_rate, recall, share_between(threshold, np.inf))
        reviewed = share_between(threshold, block)
        return ThresholdPoint(threshold=threshold, precision=precision, recall=recall, reviewed=reviewed)

    return ThresholdCurve(
        cuts=[point(each) for each in sorted({thresholds.review, *_STEPS}) if each <= block],
        thresholds=thresholds,
        base_rate=base_rate,
        memes_per_day=traffic or _ASSUMED_TRAFFIC,
        is_traffic_known=traffic is not None,
        basis="recent" if len(scores) else "sample" if card.traffic_shares else "held out",
        recent=len(recent),
        held_out_violations=violating[0] if violating else 0,
    )


def _between(at_or_above: Sequence[float], low: float, high: float) -> float:
    """`at_or_above` has a count or a share for each of the cuts."""
    return float(np.interp(low, CUTS, at_or_above) - (np.interp(high, CUTS, at_or_above) if high <= 1 else 0))


def _held_out(counts: Sequence[int], low: float, high: float) -> Estimate:
    return _measured(Rate(round(_between(counts, low, high)), counts[0]))


def _measured(rate: Rate) -> Estimate:
    low, high = rate.interval
    return Estimate(value=rate.share, low=low, high=high)


def _precision(base_rate: float, recall: Estimate, flagged: Estimate) -> Estimate | None:
    def ratio(caught: float, share: float) -> float:
        return min(base_rate * caught / share, 1) if share else 1

    if not flagged.value:
        return None
    low, high = ratio(recall.low, flagged.high), ratio(recall.high, flagged.low)
    return Estimate(value=ratio(recall.value, flagged.value), low=low, high=high)
