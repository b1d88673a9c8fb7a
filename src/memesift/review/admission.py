"""Decides which memes of a scored batch are kept, and whether for review, as candidates or for the audit."""

import random
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, Row

from memesift.review.announcements import Events
from memesift.review.quotas import QuotaLimits, Quotas
from memesift.review.resemblances import Resemblances
from memesift.review.states import TaskAction
from memesift.review.status import awaiting_review
from memesift.review.tasks import move
from memesift.schema.meme import Meme
from memesift.schema.review import TaskKind
from memesift.schema.submission import Submission
from memesift.stats.review_sampling import priority_of
from memesift.store import candidates, review_tasks
from memesift.store.memes import KeptFor, Memes, keep, kept_among, stop_keeping
from memesift.store.policies import all_policies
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
    by_model: Verdict | None = None
    """The verdict of the models alone. It is set once a label or a quarantine may have overridden `verdict`."""
    resemblances: Resemblances | None = None
    """What the indexes held for its whole batch when it was looked up."""


class Admission:
    def __init__(self, connection: Connection, memes: Memes, events: Events, limits: QuotaLimits) -> None:
        self._connection = connection
        self._memes = memes
        self._events = events
        self._policies = all_policies(connection)
        self._quotas = Quotas(connection, limits, self._policies)
        self._expiry = datetime.now(UTC) + timedelta(days=limits.settings.keep_days)
        self.newly_kept: list[ScoredMeme] = []
        self.new_candidates: list[bool] = []

    def would_keep(self, scored: ScoredMeme, draw: float) -> bool:
        """Returns whether `admit` would keep a meme that is not kept yet. It changes nothing."""
        quotas, awaited = self._quotas, self._awaited(scored.verdict)
        if (self._audited(scored.verdict) and draw < quotas.audit_chance(scored.verdict)) or self._is_candidate(scored):
            return True
        if not self._is_flagged(scored.verdict) or (awaited and self._open_tasks(scored).keys() >= set(awaited)):
            return False
        has_room = quotas.for_flagged > 0 or self._is_urgent(awaited) or quotas.oldest_idle()
        return bool(has_room or quotas.lower_priority_tasks(self._priorities(scored.verdict)))

    def admit(self, scored: ScoredMeme, draw: float) -> None:
        """Keeps and queues a meme as far as the quotas allow. `draw`, from 0 to 1, decides whether it is audited."""
        verdict = scored.verdict
        kept = self._is_flagged(verdict) and self._flag(scored)
        if self._awaited(verdict):
            self._events.hold(self._connection, verdict.id, queued=kept)
        if self._is_candidate(scored):
            self._add_candidate(scored, bool(scored.pseudo_label))
        if (audited := self._audited(verdict)) and draw < (chance := self._quotas.audit_chance(verdict)):
            self._keep(scored, "sample")
            for policy in audited:
                self._enqueue(policy, "audit", scored, priority=random.random(), chance=chance)
            self._quotas.count_an_audit()

    def keep_for_a_raid(self, scored: ScoredMeme, *, is_needed: bool) -> None:
        """Keeps the picture of a post in a raid, if there is room or if it `is_needed` for the raid's task."""
        if kept_among(self._connection, [scored.meme]):
            return
        if self._quotas.for_flagged > 0 or self._make_room(scored.verdict) or is_needed:
            self._keep(scored, "flagged")
            self._quotas.for_flagged -= 1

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

    def _is_candidate(self, scored: ScoredMeme) -> bool:
        is_unlabelled = HATE in self._audited(scored.verdict)
        return scored.pseudo_label is not None and is_unlabelled and self._quotas.for_candidates > 0

    def _priorities(self, verdict: Verdict) -> dict[str, float]:
        return {policy: priority_of(verdict, policy) for policy in self._awaited(verdict)}

    def _open_tasks(self, scored: ScoredMeme) -> dict[str, Row[Any]]:
        """Returns the meme's `flagged` task under each policy that has one."""
        [tasks] = review_tasks.open_about(self._connection, [scored.meme], ["flagged"])
        return {task.policy: task for task in reversed(tasks)}

    def _flag(self, scored: ScoredMeme) -> bool:
        """Keeps a blocked meme for an appeal, or queues a held one. Returns False if there is no room."""
        verdict, awaited = scored.verdict, self._awaited(scored.verdict)
        tasks = self._open_tasks(scored) if awaited else {}
        for policy in tasks.keys() & awaited:  # a meme is queued once, and each copy adds to its priority
            task = tasks[policy]
            grown = {"copies": task.copies + 1, "priority": task.priority + priority_of(verdict, policy)}
            review_tasks.change(self._connection, [task.id], expires_at=self._expiry, **grown)
        new = [policy for policy in awaited if policy not in tasks]
        if awaited and not new:
            return True
        if not kept_among(self._connection, [scored.meme]):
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
            if not (tasks := self._quotas.lower_priority_tasks(self._priorities(verdict))):
                return False
            move(self._connection, TaskAction.DROP, tasks)
            self._events.expire_holds_on(self._connection, self._memes.from_row(evicted := tasks[0]))
        stop_keeping(self._connection, evicted.meme)
        self._quotas.for_flagged += 1
        return True

    def _add_candidate(self, scored: ScoredMeme, hateful: bool) -> None:
        if candidates.has(self._connection, scored.meme.key):
            return
        self._keep(scored, "candidate")
        candidates.add(self._connection, scored.meme.key, hateful, scored.raw_probability, scored.verdict.model_version)
        self._quotas.for_candidates -= 1
        self.new_candidates.append(hateful)

    def _keep(self, scored: ScoredMeme, reason: KeptFor) -> None:
        if keep(self._connection, scored.meme, reason):
            self.newly_kept.append(scored)

    def _enqueue(self, policy: str, kind: TaskKind, scored: ScoredMeme, **columns: float) -> None:
        review_tasks.add(
            self._connection, policy, kind, scored.meme, scored.verdict.id, expires_at=self._expiry, **columns
        )
