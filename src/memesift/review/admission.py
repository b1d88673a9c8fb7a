"""Decides which memes of a scored batch are kept, and whether for review, as candidates or for the audit."""

import random
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, Row

from memesift.matching.copy_rules import Match
from memesift.review.announcements import Events
from memesift.review.quotas import QuotaLimits, Quotas, lock_name
from memesift.review.resemblances import Resemblances
from memesift.review.states import TaskAction
from memesift.review.status import awaiting_review
from memesift.review.tasks import move
from memesift.schema.meme import Meme
from memesift.schema.policy import Policy
from memesift.schema.review import TaskKind
from memesift.schema.submission import Submission
from memesift.stats.review_sampling import priority_of
from memesift.store import candidates, review_tasks
from memesift.store.concurrent_writes import lock, require_exclusive, try_lock
from memesift.store.memes import KeptFor, keep, kept_among, meme_of, stop_keeping
from memesift.store.review_tasks import Growth
from memesift_client.replies import HATE, Verdict


@dataclass(frozen=True)
class ScoredMeme:
    """One post with its meme, its verdict and the features that were computed for it."""

    submission: Submission
    meme: Meme
    verdict: Verdict
    raw_probability: float
    pseudo_label: bool | None
    features: Mapping[str, NDArray[np.float32]]
    full_scores: Mapping[str, float] = field(default_factory=dict)
    """The full model's score under each policy at which the post stopped early, if the post is in the sample."""
    by_model: Verdict | None = None
    """The verdict of the models alone. It is set once a label or a quarantine may have overridden `verdict`."""
    resemblances: Resemblances | None = None
    """What the indexes held for its whole batch when it was looked up."""
    quarantine: Match | None = None
    """How surely its picture was one in quarantine when it was looked up. Its verdict need not show that."""


class _Stored(NamedTuple):
    tasks: dict[str, Row[Any]]
    """A meme's `flagged` task under each policy that has one."""
    is_kept: bool
    is_candidate: bool


class Admission:
    """Admits one batch. It locks a meme's lookup only to add something, so copies of a queued meme do not wait."""

    def __init__(
        self, connection: Connection, events: Events, limits: QuotaLimits, policies: Mapping[str, Policy]
    ) -> None:
        self._connection = connection
        self._events = events
        self._policies = policies
        self._quotas = Quotas(connection, limits, policies)
        self._expiry = datetime.now(UTC) + timedelta(days=limits.settings.keep_days)
        self._stored: dict[str, _Stored] = {}  # by the verdict's id
        self._locked: set[str] = set()  # lookups
        self._changed: set[str] = set()  # the lookups for which `_stored` may be out of date
        self._queued: list[str] = []  # verdicts' ids
        self._turned_away: list[str] = []
        self._dropped: list[Meme] = []
        self._growth: dict[str, Growth] = {}  # by the task's id
        self.newly_kept: list[ScoredMeme] = []
        self.new_candidates: list[bool] = []

    def likely_kept(self, batch: Sequence[ScoredMeme], draws: Mapping[str, float]) -> list[ScoredMeme]:
        """Returns a post of each meme that `admit` would probably begin to keep. It writes nothing.

        It uses up this object's quotas, so `admit` needs another.
        """
        wanting, likely = self._wanting(batch, draws), dict[str, ScoredMeme]()
        kept = kept_among(self._connection, [each.meme for each in wanting])
        for each in wanting:
            if each.meme.key not in kept and each.meme.key not in likely and self._would_keep(each, draws):
                likely[each.meme.key] = each
        return list(likely.values())

    def admit(self, batch: Sequence[ScoredMeme], draws: Mapping[str, float]) -> None:
        """Keeps and queues memes as far as the quotas allow. Call `finish` before the commit.

        `draws` has a number from 0 to 1 for each verdict's id, which decides whether the post is audited.
        """
        wanting = self._wanting(batch, draws)
        self._locked = {each.meme.lookup for each in wanting}
        if lock(self._connection, map(lock_name, self._locked)):
            self._read(wanting)
        for scored in batch:
            if scored.meme.lookup in self._changed:
                self._write_holds()
                self._read([scored])
            self._admit(scored, draws)

    def keep_for_a_raid(self, scored: ScoredMeme, *, is_needed: bool) -> None:
        """Keeps the picture of a post in a raid, if there is room or if it `is_needed` for the raid's task."""
        if kept_among(self._connection, [scored.meme]):
            return
        if self._quotas.for_flagged > 0 or self._make_room(scored.verdict) or is_needed:
            self._keep(scored, "flagged")
            self._quotas.for_flagged -= 1

    def add_copies(self, task: Row[Any], copies: int, priority: float, expires_at: datetime | None = None) -> None:
        """Adds to an open task's copies and priority, when the batch finishes."""
        before = self._growth.get(task.id, Growth(task.lookup))
        self._growth[task.id] = Growth(task.lookup, before.copies + copies, before.priority + priority, expires_at)

    def finish(self) -> None:
        self._write_holds()
        review_tasks.grow(self._connection, self._growth)

    def _wanting(self, batch: Sequence[ScoredMeme], draws: Mapping[str, float]) -> list[ScoredMeme]:
        """Returns the posts that may need their meme to be kept, queued or made a candidate."""
        self._read(batch)
        return [each for each in batch if self._wants_a_place(each) or self._is_drawn(each, draws)]

    def _read(self, batch: Sequence[ScoredMeme]) -> None:
        """Reads what is stored about the memes, as far as their verdicts make that matter."""
        flagged = [each for each in batch if self._is_flagged(each.verdict)]
        held = {each.meme.key: each.meme for each in flagged if self._awaited(each.verdict)}
        tasks = dict(zip(held, review_tasks.open_about(self._connection, [*held.values()], ["flagged"]), strict=True))
        kept = kept_among(self._connection, [each.meme for each in flagged])
        known = candidates.those_among(self._connection, (each.meme.key for each in batch if self._may_be_learnt(each)))
        for each in batch:
            key = each.meme.key
            by_policy = {task.policy: task for task in reversed(tasks.get(key, []))}
            self._stored[each.verdict.id] = _Stored(by_policy, key in kept, key in known)

    def _wants_a_place(self, scored: ScoredMeme) -> bool:
        """Returns whether a flagged post lacks a task or, if it needs none, a kept picture."""
        stored = self._stored[scored.verdict.id]
        if awaited := self._awaited(scored.verdict):
            return not stored.tasks.keys() >= set(awaited)
        return self._is_flagged(scored.verdict) and not stored.is_kept

    def _is_drawn(self, scored: ScoredMeme, draws: Mapping[str, float]) -> bool:
        return self._is_new_candidate(scored) or draws[scored.verdict.id] < self._audit_chance(scored.verdict)

    def _would_keep(self, scored: ScoredMeme, draws: Mapping[str, float]) -> bool:
        quotas, verdict = self._quotas, scored.verdict
        has_a_place = self._wants_a_place(scored) and (
            quotas.would_have_room(self._priorities(verdict)) or self._is_urgent(self._awaited(verdict))
        )
        is_candidate = self._is_new_candidate(scored)
        if is_candidate:
            quotas.for_candidates -= 1
        return has_a_place or is_candidate or draws[verdict.id] < self._audit_chance(verdict)

    def _admit(self, scored: ScoredMeme, draws: Mapping[str, float]) -> None:
        verdict = scored.verdict
        kept = self._is_flagged(verdict) and self._flag(scored)
        if self._awaited(verdict):
            (self._queued if kept else self._turned_away).append(verdict.id)
        if self._is_new_candidate(scored):
            self._add_candidate(scored, bool(scored.pseudo_label))
        if draws[verdict.id] < (chance := self._audit_chance(verdict)):
            self._keep(scored, "sample")
            for policy in self._audited(verdict):
                self._enqueue(policy, "audit", scored, priority=random.random(), chance=chance)
            self._quotas.count_an_audit()

    def _write_holds(self) -> None:
        self._events.hold(self._connection, self._queued, self._turned_away)
        self._events.expire_holds_on(self._connection, self._dropped)
        self._queued, self._turned_away, self._dropped = [], [], []

    def _audit_chance(self, verdict: Verdict) -> float:
        return self._quotas.audit_chance(verdict) if self._audited(verdict) else 0

    def _awaited(self, verdict: Verdict) -> list[str]:
        return awaiting_review({name: each.decision for name, each in verdict.policies.items()}, self._policies)

    def _audited(self, verdict: Verdict) -> list[str]:
        """Returns the policies under which a sampled post is audited: those that a model decided."""
        if verdict.decision == "block" and verdict.decided_by != "model":
            return []
        by_model = (name for name, each in verdict.policies.items() if each.decided_by == "model")
        return [name for name in by_model if self._policies[name].enabled]

    def _is_flagged(self, verdict: Verdict) -> bool:
        """Returns whether a person may have to look at the post: to review it, or to hear its appeal."""
        return bool(self._awaited(verdict)) or (verdict.decision == "block" and verdict.decided_by != "label")

    def _is_urgent(self, policies: Iterable[str]) -> bool:
        return any(self._policies[name].is_urgent for name in policies)

    def _may_be_learnt(self, scored: ScoredMeme) -> bool:
        if scored.pseudo_label is None:
            return False
        return HATE in self._audited(scored.verdict) and self._quotas.for_candidates > 0

    def _is_new_candidate(self, scored: ScoredMeme) -> bool:
        return self._may_be_learnt(scored) and not self._stored[scored.verdict.id].is_candidate

    def _priorities(self, verdict: Verdict) -> dict[str, float]:
        return {policy: priority_of(verdict, policy) for policy in self._awaited(verdict)}

    def _flag(self, scored: ScoredMeme) -> bool:
        """Keeps a blocked meme for an appeal, or queues a held one. Returns False if there is no room."""
        verdict, awaited, stored = scored.verdict, self._awaited(scored.verdict), self._stored[scored.verdict.id]
        for policy in stored.tasks.keys() & awaited:  # a meme is queued once, and each copy adds to its priority
            self.add_copies(stored.tasks[policy], 1, priority_of(verdict, policy), self._expiry)
        new = [policy for policy in awaited if policy not in stored.tasks]
        if awaited and not new:
            return True
        if not stored.is_kept:
            has_room = self._quotas.for_flagged > 0 or self._make_room(verdict)
            if not (has_room or self._is_urgent(new)):  # no quota drops an urgent post
                return False
            self._keep(scored, "flagged")
            self._quotas.for_flagged -= 1
        for policy in new:
            self._enqueue(policy, "flagged", scored, priority=priority_of(verdict, policy))
        return True

    def _make_room(self, verdict: Verdict) -> bool:
        """Evicts the oldest flagged meme with no open task, or else a lower-priority one. Returns False if neither."""
        if not (evicted := self._quotas.oldest_idle()):
            if not (tasks := self._quotas.lower_priority_tasks(self._priorities(verdict), spared=self._growth)):
                return False
            move(self._connection, TaskAction.DROP, tasks)
            self._dropped.append(meme_of(evicted := tasks[0]))
        self._locked.add(evicted.lookup)
        self._change(evicted.lookup)
        stop_keeping(self._connection, evicted.meme)
        self._quotas.for_flagged += 1
        return True

    def _add_candidate(self, scored: ScoredMeme, hateful: bool) -> None:
        self._keep(scored, "candidate")
        candidates.add(self._connection, scored.meme.key, hateful, scored.raw_probability, scored.verdict.model_version)
        self._quotas.for_candidates -= 1
        self.new_candidates.append(hateful)

    def _keep(self, scored: ScoredMeme, reason: KeptFor) -> None:
        self._change(scored.meme.lookup)
        if keep(self._connection, scored.meme, reason):
            self.newly_kept.append(scored)

    def _enqueue(self, policy: str, kind: TaskKind, scored: ScoredMeme, **columns: float) -> None:
        self._change(scored.meme.lookup)
        review_tasks.add(
            self._connection, policy, kind, scored.meme, scored.verdict.id, expires_at=self._expiry, **columns
        )

    def _change(self, lookup: str) -> None:
        """Must come before each change to the memes or the tasks of a lookup."""
        if lookup not in self._locked and not try_lock(self._connection, [lock_name(lookup)]):
            require_exclusive(self._connection)
        self._changed.add(lookup)
        self._quotas.forget_what_could_go()
