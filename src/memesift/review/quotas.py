"""Counts how many more candidates, flagged memes and audits may be stored. Each is counted at most once per batch."""

import time
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

from sqlalchemy import Connection, Row, exists, func, select

from memesift.schema.policy import Policy
from memesift.schema.settings import Settings
from memesift.stats.review_sampling import audit_chance
from memesift.store import candidates
from memesift.store.review_tasks import OPEN, TASKS, UNANSWERED
from memesift.store.tables import memes, reviews
from memesift_client.replies import Verdict

_RECHECK_PER_MEME = 2e-4  # seconds before looking for an idle meme again, so 4 s at the default limit
_FLAGGED = memes.c.kept_for == "flagged"
_COUNT_FLAGGED = select(func.count()).where(_FLAGGED)
_AUDITS = select(func.count(), func.coalesce(func.sum(1 / reviews.c.chance), 0)).where(OPEN, reviews.c.kind == "audit")
_IDLE = select(memes.c.key.label("meme")).where(_FLAGGED, ~exists().where(reviews.c.meme == memes.c.key, UNANSWERED))
_UNASKED = TASKS.where(OPEN, reviews.c.kind == "flagged", reviews.c.asked_at.is_(None), _FLAGGED)


class QuotaLimits:
    """The quota settings, and the time until which this process assumes that every flagged meme has an open task.

    That answer is cached, because finding it scans all flagged memes.
    """

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.none_idle_until = 0.0


class Quotas:
    def __init__(self, connection: Connection, limits: QuotaLimits, policies: Mapping[str, Policy]) -> None:
        self._connection = connection
        self._limits = limits
        self._settings = limits.settings
        self._urgent = [name for name, policy in policies.items() if policy.is_urgent]
        # A sampled post has an audit under each policy, so those of one policy count the posts.
        counted = reviews.c.policy == next(name for name, policy in policies.items() if policy.enabled)
        self.audits, self._posts_represented = connection.execute(_AUDITS.where(counted)).one()

    @cached_property
    def for_candidates(self) -> int:
        return self._settings.max_candidates - candidates.count(self._connection)

    @cached_property
    def for_flagged(self) -> int:
        return self._settings.max_flagged - self._connection.execute(_COUNT_FLAGGED).scalar_one()

    def audit_chance(self, verdict: Verdict) -> float:
        rate, cap = self._settings.sample_rate, self._settings.max_sampled
        highest = max(each.score or 0 for each in verdict.policies.values())
        return audit_chance(highest, rate, self.audits, self._posts_represented, cap)

    def oldest_idle(self) -> Row[Any] | None:
        """Returns the oldest flagged meme that has no open task."""
        if time.monotonic() < self._limits.none_idle_until:
            return None
        if (found := self._connection.execute(_IDLE.order_by(memes.c.kept_at).limit(1)).first()) is None:
            self._limits.none_idle_until = time.monotonic() + _RECHECK_PER_MEME * self._settings.max_flagged
        return found

    def lower_priority_tasks(self, priority: float | None) -> Sequence[Row[Any]]:
        """Returns the tasks of one meme that would be dropped to make room for a task with this priority.

        A meme stays if any of its tasks is urgent, has been handed out or has no lower priority.
        """
        if priority is None:
            return []
        other = reviews.alias()
        stays = other.c.policy.in_(self._urgent) | other.c.asked_at.is_not(None) | (other.c.priority >= priority)
        its_tasks = other.c.meme == reviews.c.meme, other.c.kind == "flagged", (other.c.label + 0).is_(None)
        lowest = _UNASKED.where(reviews.c.priority < priority, ~exists().where(*its_tasks, stays))
        if (first := self._connection.execute(lowest.order_by(reviews.c.priority).limit(1)).first()) is None:
            return []
        its = TASKS.where(UNANSWERED, reviews.c.kind == "flagged", reviews.c.meme == first.meme)
        return self._connection.execute(its).all()
