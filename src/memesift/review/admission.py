"""Decides which memes of a scored batch are kept, and whether for review, as candidates or for the audit."""

import random
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, Row, insert, select

from memesift.review.announcements import Events
from memesift.review.quotas import QuotaLimits, Quotas
from memesift.review.states import TaskAction
from memesift.review.tasks import move
from memesift.schema.meme import Meme
from memesift.schema.review import TaskKind
from memesift.schema.submission import Submission
from memesift.stats.review_sampling import priority_of
from memesift.store import review_tasks
from memesift.store.memes import KeptFor, Memes, keep, kept_among, stop_keeping
from memesift.store.tables import candidates
from memesift_client.replies import Decision, Verdict


@dataclass(frozen=True)
class ScoredMeme:
    """One post with its meme, its verdict and the features that were computed for it."""

    submission: Submission
    meme: Meme
    verdict: Verdict
    raw_probability: float
    pseudo_label: bool | None
    features: Mapping[str, NDArray[np.float32]]
    model_decision: Decision | None = None
    """The model's own decision. It is set once a label or a quarantine may have overridden `verdict`."""


class Admission:
    def __init__(self, connection: Connection, memes: Memes, events: Events, limits: QuotaLimits) -> None:
        self._connection = connection
        self._memes = memes
        self._events = events
        self._quotas = Quotas(connection, limits)
        self._expiry = datetime.now(UTC) + timedelta(days=limits.settings.keep_days)
        self.newly_kept: list[ScoredMeme] = []
        self.new_candidates: list[bool] = []

    def would_keep(self, scored: ScoredMeme, draw: float) -> bool:
        """Returns whether `admit` would keep a meme that is not kept yet. It changes nothing."""
        quotas, verdict = self._quotas, scored.verdict
        if draw < quotas.audit_chance(verdict) or (scored.pseudo_label is not None and quotas.for_candidates > 0):
            return True
        if verdict.decision == "allow" or self._open_task(scored):
            return False
        return bool(quotas.for_flagged > 0 or quotas.oldest_idle() or quotas.lower_priority_task(verdict))

    def admit(self, scored: ScoredMeme, draw: float) -> None:
        """Keeps and queues a meme as far as the quotas allow. `draw`, from 0 to 1, decides whether it is audited."""
        verdict = scored.verdict
        kept = verdict.decision != "allow" and self._flag(scored)
        if verdict.decision == "review":
            self._events.hold(self._connection, verdict.id, queued=kept)
        if scored.pseudo_label is not None and self._quotas.for_candidates > 0:
            self._add_candidate(scored, scored.pseudo_label)
        if draw < (chance := self._quotas.audit_chance(verdict)):
            self._keep(scored, "sample")
            self._enqueue("audit", scored, priority=random.random(), chance=chance)
            self._quotas.audits += 1

    def _open_task(self, scored: ScoredMeme) -> Row[Any] | None:
        if scored.verdict.decision != "review":
            return None
        return next(iter(review_tasks.open_about(self._connection, [scored.meme], ["flagged"])[0]), None)

    def _flag(self, scored: ScoredMeme) -> bool:
        """Keeps a blocked meme for an appeal, or queues a held one. Returns False if there is no room."""
        quotas, verdict = self._quotas, scored.verdict
        if first := self._open_task(scored):  # a meme is queued once, and each copy adds to its priority
            grown = {"copies": first.copies + 1, "priority": first.priority + priority_of(verdict)}
            review_tasks.change(self._connection, [first.id], expires_at=self._expiry, **grown)
            return True
        if not kept_among(self._connection, [scored.meme]):
            if quotas.for_flagged <= 0 and not self._make_room(verdict):
                return False
            self._keep(scored, "flagged")
            quotas.for_flagged -= 1
        if verdict.decision == "review":
            self._enqueue("flagged", scored, priority=priority_of(verdict))
        return True

    def _make_room(self, verdict: Verdict) -> bool:
        """Evicts the oldest flagged meme with no open task, or else a lower-priority one. Returns False if neither."""
        if not (evicted := self._quotas.oldest_idle()):
            if not (evicted := self._quotas.lower_priority_task(verdict)):
                return False
            move(self._connection, TaskAction.DROP, [evicted])
            self._events.expire_holds_on(self._connection, self._memes.from_row(evicted))
        stop_keeping(self._connection, evicted.meme)
        self._quotas.for_flagged += 1
        return True

    def _add_candidate(self, scored: ScoredMeme, hateful: bool) -> None:
        if self._connection.scalar(select(candidates.c.meme).where(candidates.c.meme == scored.meme.key)):
            return
        self._keep(scored, "candidate")
        self._connection.execute(
            insert(candidates).values(
                meme=scored.meme.key,
                hateful=hateful,
                raw_probability=scored.raw_probability,
                model_version=scored.verdict.model_version,
                created_at=datetime.now(UTC),
            )
        )
        self._quotas.for_candidates -= 1
        self.new_candidates.append(hateful)

    def _keep(self, scored: ScoredMeme, reason: KeptFor) -> None:
        if keep(self._connection, scored.meme, reason):
            self.newly_kept.append(scored)

    def _enqueue(self, kind: TaskKind, scored: ScoredMeme, **columns: float) -> None:
        review_tasks.add(self._connection, kind, scored.meme, scored.verdict.id, expires_at=self._expiry, **columns)
