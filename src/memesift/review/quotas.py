"""Counts how many more candidates, flagged memes and audits may be stored. Each is counted at most once per batch."""

import time
from collections.abc import Mapping
from functools import cached_property
from itertools import filterfalse
from typing import Any

from sqlalchemy import Connection, Row, exists, func, select

from memesift.schema.policy import Policy
from memesift.schema.settings import Settings
from memesift.stats.review_sampling import audit_chance
from memesift.store import candidates
from memesift.store.memes import meme_of
from memesift.store.review_tasks import OPEN, TASKS, UNANSWERED, open_about
from memesift.store.tables import memes, reviews
from memesift_client.replies import Verdict

_RECHECK_PER_MEME = 2e-4  # seconds before looking for an idle meme again, so 4 s at the default limit
_RECOUNT_PER_AUDIT = 2e-5  # seconds, so 2 s at the default limit with twenty policies
_LOWEST_TRIED = 20  # tasks, when one must make room
_FLAGGED = memes.c.kept_for == "flagged"
_COUNT_FLAGGED = select(func.count()).where(_FLAGGED)
_SAMPLED = select(*reviews.c["verdict", "chance"]).where(OPEN, reviews.c.kind == "audit").distinct().subquery()
_AUDITED = select(func.count(), func.coalesce(func.sum(1 / _SAMPLED.c.chance), 0))
_BY_SIZE = select(reviews.c.policy).where(OPEN, reviews.c.kind == "flagged").group_by(reviews.c.policy)
_BY_SIZE = _BY_SIZE.order_by(func.count().desc()).limit(1)
_IDLE = select(memes.c.key.label("meme")).where(_FLAGGED, ~exists().where(reviews.c.meme == memes.c.key, UNANSWERED))
_UNASKED = TASKS.where(OPEN, reviews.c.kind == "flagged", reviews.c.asked_at.is_(None), _FLAGGED)


class QuotaLimits:
    """The quota settings, and what this process remembers of the answers that take a scan of many rows to find."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.none_idle_until = 0.0
        """Until this time, every flagged meme is assumed to have an open task."""
        self.audited_posts, self.posts_represented, self.audits_counted_until = 0, 0.0, 0.0


class Quotas:
    def __init__(self, connection: Connection, limits: QuotaLimits, policies: Mapping[str, Policy]) -> None:
        self._connection = connection
        self._limits = limits
        self._settings = limits.settings
        self._policies = [name for name, policy in policies.items() if policy.enabled]
        self._urgent = [name for name, policy in policies.items() if policy.is_urgent]
        if time.monotonic() >= limits.audits_counted_until:
            limits.audited_posts, limits.posts_represented = connection.execute(_AUDITED).one()
            rows = limits.audited_posts * (len(self._policies) - 1)  # with one policy, it is quick to count every time
            limits.audits_counted_until = time.monotonic() + _RECOUNT_PER_AUDIT * rows

    @cached_property
    def for_candidates(self) -> int:
        return self._settings.max_candidates - candidates.count(self._connection)

    @cached_property
    def for_flagged(self) -> int:
        return self._settings.max_flagged - self._connection.execute(_COUNT_FLAGGED).scalar_one()

    def audit_chance(self, verdict: Verdict) -> float:
        rate, cap = self._settings.sample_rate, self._settings.max_sampled
        highest = max(each.score or 0 for each in verdict.policies.values())
        return audit_chance(highest, rate, self._limits.audited_posts, self._limits.posts_represented, cap)

    def count_an_audit(self) -> None:
        self._limits.audited_posts += 1

    def oldest_idle(self) -> Row[Any] | None:
        """Returns the oldest flagged meme that has no open task."""
        if time.monotonic() < self._limits.none_idle_until:
            return None
        if (found := self._connection.execute(_IDLE.order_by(memes.c.kept_at).limit(1)).first()) is None:
            self._limits.none_idle_until = time.monotonic() + _RECHECK_PER_MEME * self._settings.max_flagged
        return found

    def lower_priority_tasks(self, priorities: Mapping[str, float]) -> list[Row[Any]]:
        """Returns the tasks of one meme that would be dropped for a post with these priorities under its policies.

        They are taken from the policy that has the most, so that one policy cannot push the others out of the queue.
        A meme stays if any of its tasks is urgent, has been handed out, or outranks the new post.
        """
        if not (priorities and (largest := self._largest_policy)):
            return []

        def stays(task: Row[Any]) -> bool:
            gives_way = task.policy == largest and priorities.keys() != {largest}
            outranks = not gives_way and task.priority >= max(priorities.values())
            return bool(outranks or task.policy in self._urgent or task.asked_at)

        lowest = _UNASKED.where(reviews.c.policy == largest).order_by(reviews.c.priority).limit(_LOWEST_TRIED)
        for task in filterfalse(stays, self._connection.execute(lowest).all()):
            [its] = open_about(self._connection, [meme_of(task)], ["flagged"])
            if not any(map(stays, its)):
                return [task, *(other for other in its if other.id != task.id)]
        return []

    @cached_property
    def _largest_policy(self) -> str | None:
        """The policy with the most open `flagged` tasks, of those that are not urgent."""
        others = [name for name in self._policies if name not in self._urgent]
        if len(others) < 2:
            return next(iter(others), None)
        largest: str | None = self._connection.scalar(_BY_SIZE.where(reviews.c.policy.in_(others)))
        return largest
