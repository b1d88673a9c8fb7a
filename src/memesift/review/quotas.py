"""Counts how many more candidates, flagged memes and audits may be stored, and finds the memes that can make room.

A batch counts once, and cannot see the batches that are open beside it. So a quota can be exceeded by what those add.
"""

import time
from collections.abc import Collection, Mapping
from functools import cached_property, partial
from itertools import filterfalse
from typing import Any

from sqlalchemy import Connection, Row, bindparam, exists, func, select

from memesift.schema.policy import Policy
from memesift.schema.settings import Settings
from memesift.stats.review_sampling import audit_chance
from memesift.store import candidates, review_tasks
from memesift.store.concurrent_writes import is_concurrent, try_lock
from memesift.store.memes import meme_of
from memesift.store.review_tasks import OPEN, TASKS, UNANSWERED, open_about
from memesift.store.tables import memes, reviews
from memesift_client.replies import Verdict

_RECHECK_PER_MEME = 2e-4  # seconds before looking for an idle meme again, so 4 s at the default limit
_RECOUNT_PER_ROW, _LONGEST_RECOUNT = 1e-4, 2  # seconds for which a count of audits or of candidates is reused
_FEW_ROWS = 200
_LOWEST_TRIED = 20  # tasks, when one must make room
_FLAGGED = memes.c.kept_for == "flagged"
_COUNT_FLAGGED = select(func.count()).where(_FLAGGED)
_SAMPLED = select(*reviews.c["verdict", "chance"]).where(OPEN, reviews.c.kind == "audit").distinct().subquery()
_AUDITED = select(func.count(), func.coalesce(func.sum(1 / _SAMPLED.c.chance), 0))
_BY_SIZE = select(reviews.c.policy).where(OPEN, reviews.c.kind == "flagged").group_by(reviews.c.policy)
_BY_SIZE = _BY_SIZE.order_by(func.count().desc()).limit(1)
_IS_FREE = memes.c.lookup.not_in(bindparam("busy", expanding=True))
_IDLE: Any = select(memes.c.key.label("meme"), memes.c.lookup)
_IDLE = _IDLE.where(_FLAGGED, ~exists().where(reviews.c.meme == memes.c.key, UNANSWERED))
_OLDEST_IDLE = _IDLE.where(_IS_FREE).order_by(memes.c.kept_at).limit(1)
_STILL_IDLE = _IDLE.where(memes.c.key == bindparam("meme"))
_LOWEST = TASKS.where(OPEN, reviews.c.kind == "flagged", reviews.c.asked_at.is_(None), _FLAGGED, _IS_FREE)
_LOWEST = _LOWEST.where(reviews.c.policy == bindparam("largest")).order_by(reviews.c.priority).limit(_LOWEST_TRIED)


def lock_name(lookup: str) -> str:
    """Returns the name that a batch locks to keep, queue or evict a meme that has this lookup."""
    return f"memes {lookup}"


class QuotaLimits:
    """The quota settings, and what this process remembers of the answers that take a scan of many rows to find."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.none_idle_until = 0.0
        """Until this time, every flagged meme is assumed to have an open task."""
        self.audited_posts, self.posts_represented, self.audits_counted_until = 0, 0.0, 0.0
        self.candidates_full_until = 0.0


class Quotas:
    def __init__(self, connection: Connection, limits: QuotaLimits, policies: Mapping[str, Policy]) -> None:
        self._connection = connection
        self._limits = limits
        self._settings = limits.settings
        self._policies = [name for name, policy in policies.items() if policy.enabled]
        self._urgent = [name for name, policy in policies.items() if policy.is_urgent]
        self._busy: set[str] = set()  # the lookups that cannot make room, as another batch or post has them
        self._idle: Row[Any] | None = None
        self._lowest: list[Row[Any]] | None = None
        if time.monotonic() >= limits.audits_counted_until:
            limits.audited_posts, limits.posts_represented = connection.execute(_AUDITED).one()
            limits.audits_counted_until = _next_count(limits.audited_posts * len(self._policies))

    @cached_property
    def for_candidates(self) -> int:
        if time.monotonic() < self._limits.candidates_full_until:
            return 0
        if (count := candidates.count(self._connection)) >= self._settings.max_candidates:
            self._limits.candidates_full_until = _next_count(count)
        return self._settings.max_candidates - count

    @cached_property
    def for_flagged(self) -> int:
        return self._settings.max_flagged - self._connection.execute(_COUNT_FLAGGED).scalar_one()

    def audit_chance(self, verdict: Verdict) -> float:
        rate, cap = self._settings.sample_rate, self._settings.max_sampled
        highest = max(each.score or 0 for each in verdict.policies.values())
        return audit_chance(highest, rate, self._limits.audited_posts, self._limits.posts_represented, cap)

    def count_an_audit(self) -> None:
        self._limits.audited_posts += 1

    def forget_what_could_go(self) -> None:
        """Call it when a meme or a task changes, as `oldest_idle` and `lower_priority_tasks` reuse what they read."""
        self._idle = self._lowest = None

    def oldest_idle(self) -> Row[Any] | None:
        """Returns the oldest flagged meme that has no open task, and locks it. It passes over any that is locked."""
        while self._idle is None and time.monotonic() >= self._limits.none_idle_until:
            if (found := self._connection.execute(_OLDEST_IDLE, {"busy": [*self._busy]}).first()) is None:
                self._limits.none_idle_until = time.monotonic() + _RECHECK_PER_MEME * self._settings.max_flagged
                break
            if try_lock(self._connection, [lock_name(found.lookup)]) and self._is_still_idle(found.meme):
                self._idle = found
            else:
                self._busy.add(found.lookup)
        return self._idle

    def lower_priority_tasks(self, priorities: Mapping[str, float], spared: Collection[str] = ()) -> list[Row[Any]]:
        """Returns the tasks of one meme that would be dropped for a post with these priorities under its policies.

        They are taken from the policy that has the most, so that one policy cannot push the others out of the queue.
        A meme stays if any of its tasks is urgent, has been handed out, is `spared`, or outranks the new post. The
        meme is locked, and any that another batch has locked is passed over.
        """
        stays = partial(self._stays, priorities, spared)
        while priorities:
            for task in filterfalse(stays, lowest := self._lowest_tasks()):
                if (its := self._locked_tasks_about(task)) and not any(map(stays, its)):
                    return [task, *(other for other in its if other.id != task.id)]
            if self._busy.isdisjoint(task.lookup for task in lowest):
                break
            self._lowest = None
        return []

    def would_have_room(self, priorities: Mapping[str, float]) -> bool:
        """Guesses whether one more flagged meme would be kept, and then counts its place as taken."""
        if self.for_flagged > 0 or self.oldest_idle():
            self.for_flagged -= 1
            return True
        lowest = self._lowest_tasks() if priorities else []
        if dropped := next(filterfalse(partial(self._stays, priorities, ()), lowest), None):
            lowest.remove(dropped)
            self._busy.add(dropped.lookup)
            self._lowest = lowest or None  # a large batch drops more tasks than are read at once
        return dropped is not None

    def _stays(self, priorities: Mapping[str, float], spared: Collection[str], task: Row[Any]) -> bool:
        gives_way = task.policy == self._largest_policy and priorities.keys() != {task.policy}
        outranks = not gives_way and task.priority >= max(priorities.values())
        return bool(outranks or task.policy in self._urgent or task.asked_at or task.id in spared)

    def _lowest_tasks(self) -> list[Row[Any]]:
        if self._lowest is None:
            values = {"largest": self._largest_policy, "busy": [*self._busy]}
            self._lowest = list(self._connection.execute(_LOWEST, values))
        return self._lowest

    def _is_still_idle(self, key: str) -> bool:
        return not is_concurrent(self._connection) or bool(self._connection.scalar(_STILL_IDLE, {"meme": key}))

    def _locked_tasks_about(self, task: Row[Any]) -> list[Row[Any]]:
        """Returns the `flagged` tasks on a task's meme, or none if another transaction has locked or dropped it."""
        if try_lock(self._connection, [lock_name(task.lookup), review_tasks.lock_name(task.lookup)]):
            [its] = open_about(self._connection, [meme_of(task)], ["flagged"])
            if any(each.id == task.id for each in its):
                return its
        self._busy.add(task.lookup)
        return []

    @cached_property
    def _largest_policy(self) -> str | None:
        """The policy with the most open `flagged` tasks, of those that are not urgent."""
        others = [name for name in self._policies if name not in self._urgent]
        if len(others) < 2:
            return next(iter(others), None)
        largest: str | None = self._connection.scalar(_BY_SIZE.where(reviews.c.policy.in_(others)))
        return largest


def _next_count(rows: int) -> float:
    """Returns the time until which a count of this many rows is reused. A few rows are quick to count every time."""
    return time.monotonic() + (min(_RECOUNT_PER_ROW * rows, _LONGEST_RECOUNT) if rows > _FEW_ROWS else 0)
