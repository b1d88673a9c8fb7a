"""Chooses which review tasks come next, and estimates precision and recall from audits."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from memesift.schema.review import Audit, TaskKind
from memesift.schema.trust import QueueGroup
from memesift.stats.thresholds import HATEFUL_FROM
from memesift_client.replies import Verdict

SHARES: dict[TaskKind, float] = {"lesson": 0.4, "flagged": 0.25, "report": 0.2, "audit": 0.1, "pseudo_label": 0.05}
"""Each kind's share of the review tasks that are not appeals or raids. A kind with none leaves its share to others."""

_GROUP_SHARES: dict[QueueGroup | None, float] = {"violates": 0.6, "sampled": 0.15, None: 0.15, "allowed": 0.1}
_FOUND_PRIORITY = 0.9
_STRATA = (0.1, 0.3, 0.5, 0.8)
_HEADROOM = 8  # for the strata that are sampled faster
_IMBALANCED_SHARE = 0.4
_SHORTLIST = 8  # times as many memes as lessons are wanted


def order_of_kinds(recent: Sequence[TaskKind]) -> list[TaskKind]:
    """Orders the kinds: appeals, raids, those furthest behind their share of the `recent` tasks, and a file's memes."""
    asked = Counter(recent)
    return ["appeal", "raid", *sorted(SHARES, key=lambda kind: (asked[kind] + 0.5) / SHARES[kind]), "file"]


def order_of_groups(recent: Sequence[QueueGroup | None]) -> list[QueueGroup | None]:
    """Orders the judge's groups by how far each is behind its share. None stands for the tasks that it has not seen."""
    asked = Counter(recent)
    return sorted(_GROUP_SHARES, key=lambda group: (asked[group] + 0.5) / _GROUP_SHARES[group])


def priority_of(verdict: Verdict, policy: str) -> float:
    """Returns a held post's priority under a policy: its score, but at least 0.5 if the model cannot judge it."""
    its = verdict.policies[policy]
    unjudged = HATEFUL_FROM if its.score is None or verdict.is_unjudged else 0
    return max(its.score or 0, unjudged, least_priority(its.decided_by))


def least_priority(decided_by: str) -> float:
    """A likely copy of a violation, or a listed picture, is asked about early, however harmless the model finds it."""
    return _FOUND_PRIORITY if decided_by in ("match", "list") else 0


def audit_chance(score: float, rate: float, waiting: int, standing_for: float, cap: int) -> float:
    """Returns the probability of auditing a verdict. It doubles with each stratum, as hate is mostly near the top.

    The `waiting` audits represent `standing_for` verdicts. Sampling slows so that such traffic fits under `cap`,
    because filling the cap and then stopping would leave later traffic unsampled.
    """
    if waiting >= cap:
        return 0.0
    rate = min(rate, cap / max(_HEADROOM * standing_for, 1))
    return min(rate * 2 ** sum(score >= edge for edge in _STRATA), 1.0) * (1 - waiting / cap)


def audited(chances: NDArray[np.float64], flagged: NDArray[np.bool_], violates: NDArray[np.bool_]) -> Audit:
    """Estimates precision and recall, weighting each audited verdict by 1 / its probability of being sampled."""
    caught, all_flagged, all_hateful = ((each / chances).sum() for each in (flagged & violates, flagged, violates))
    return Audit(
        labels=len(chances),
        hateful=int(violates.sum()),
        precision=caught / all_flagged if all_flagged else None,
        recall=caught / all_hateful if all_hateful else None,
    )


def choose_informative(
    scores: NDArray[np.float64],
    vectors: NDArray[np.float32],
    familiarity: NDArray[np.float32],
    hateful_share: float,
    count: int,
) -> list[int]:
    """Returns the memes most worth labelling, best first: uncertain, and unlike those labelled or already chosen.

    `vectors` are unit vectors, and `familiarity` is each one's highest cosine with a labelled meme.
    Where hate is common, reviewing flagged memes soon makes the `hateful_share` of the labels high. Memes that score
    under 0.5 are then preferred, as the model lacks harmless examples.
    """
    uncertainty = scores * (1 - scores)
    if hateful_share > _IMBALANCED_SHARE:
        uncertainty = np.where(scores < HATEFUL_FROM, uncertainty, uncertainty / 100)
    shortlist = np.argsort(-uncertainty, kind="stable")[: _SHORTLIST * count]
    uncertainty, vectors, similarity = uncertainty[shortlist], vectors[shortlist], familiarity[shortlist]
    chosen, free = [], np.ones(len(shortlist), bool)
    for _ in range(min(count, len(shortlist))):
        best = np.where(free, uncertainty * (1 - similarity), -np.inf).argmax()
        free[best], similarity = False, np.maximum(similarity, vectors @ vectors[best])
        chosen.append(int(shortlist[best]))
    return chosen
