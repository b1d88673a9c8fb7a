"""What to ask people next, and what their audits say."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from memesift.schema.review import Audit, Kind
from memesift.schema.verdict import Verdict
from memesift.stats.thresholds import HATEFUL_FROM

SHARES: dict[Kind, float] = {"lesson": 0.4, "flagged": 0.25, "report": 0.2, "audit": 0.1, "pseudo_label": 0.05}
"""Of the questions that are not appeals. A kind with nothing waiting leaves its share to the others."""

_STRATA = (0.1, 0.3, 0.5, 0.8)
_HEADROOM = 8  # for the strata that are sampled faster
_LOPSIDED = 0.4
_SHORTLIST = 8  # times as many memes as lessons are wanted


def order_of_kinds(recent: Sequence[Kind]) -> list[Kind]:
    """Appeals, then the kind that is furthest behind its share of the `recent` questions, then a file's memes."""
    asked = Counter(recent)
    return ["appeal", *sorted(SHARES, key=lambda kind: (asked[kind] + 0.5) / SHARES[kind]), "file"]


def priority_of(verdict: Verdict) -> float:
    """Orders held posts. A low score says nothing of words that the model cannot judge, so they count as a toss-up."""
    return max(verdict.score, HATEFUL_FROM) if verdict.is_unjudged else verdict.score


def audit_chance(score: float, rate: float, waiting: int, standing_for: float, cap: int) -> float:
    """Each stratum of scores is sampled at twice the rate of the one below, as hate is rare and mostly near the top.

    The audits that are `waiting` stand for so many verdicts. Sampling slows to what the cap can hold of such traffic,
    where filling the cap and stopping would leave a blind spot.
    """
    if waiting >= cap:
        return 0.0
    rate = min(rate, cap / max(_HEADROOM * standing_for, 1))
    return min(rate * 2 ** sum(score >= edge for edge in _STRATA), 1.0) * (1 - waiting / cap)


def audited(chances: NDArray[np.float64], flagged: NDArray[np.bool_], hateful: NDArray[np.bool_]) -> Audit:
    """Each audited verdict stands for 1 / its chance of all verdicts."""
    caught, called, there = ((each / chances).sum() for each in (flagged & hateful, flagged, hateful))
    return Audit(
        labels=len(chances),
        hateful=int(hateful.sum()),
        precision=caught / called if called else None,
        recall=caught / there if there else None,
    )


def choose_lessons(
    scores: NDArray[np.float64],
    vectors: NDArray[np.float32],
    familiarity: NDArray[np.float32],
    hateful_share: float,
    count: int,
) -> list[int]:
    """The memes that would teach most, the best first: unsure, and unlike what is labelled or already chosen.

    `vectors` are unit vectors, and `familiarity` is each one's highest cosine with a labelled meme.
    Where hate is common, reviewing flagged memes soon makes the `hateful_share` of the labels high. What the model then
    lacks is the other side of the line.
    """
    doubts = scores * (1 - scores)
    if hateful_share > _LOPSIDED:
        doubts = np.where(scores < HATEFUL_FROM, doubts, doubts / 100)
    shortlist = np.argsort(-doubts, kind="stable")[: _SHORTLIST * count]
    doubts, vectors, likeness = doubts[shortlist], vectors[shortlist], familiarity[shortlist]
    chosen, free = [], np.ones(len(shortlist), bool)
    for _ in range(min(count, len(shortlist))):
        best = np.where(free, doubts * (1 - likeness), -np.inf).argmax()
        free[best], likeness = False, np.maximum(likeness, vectors @ vectors[best])
        chosen.append(int(shortlist[best]))
    return chosen
