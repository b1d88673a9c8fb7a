"""Which of a batch's memes are kept, and what for, inside another module's transaction."""

import random
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, Row, delete, insert, select, update

from memesift.review.announcements import Events
from memesift.review.quotas import Caps, Room
from memesift.schema.meme import Meme
from memesift.schema.review import Kind
from memesift.schema.verdict import Decision, Submission, Verdict
from memesift.stats.review_sampling import priority_of
from memesift.store.memes import KeptFor, Memes, keep, kept_among
from memesift.store.review_tasks import enqueue, open_about
from memesift.store.tables import candidates, memes, reviews


@dataclass(frozen=True)
class ScoredMeme:
    """One meme, scored once."""

    submission: Submission
    meme: Meme
    verdict: Verdict
    raw_probability: float
    pseudo_label: bool | None
    features: Mapping[str, NDArray[np.float32]]
    model_decision: Decision | None = None
    """Given once `verdict` may have a person's."""


class Admission:
    def __init__(self, connection: Connection, memes: Memes, events: Events, caps: Caps) -> None:
        self._connection = connection
        self._memes = memes
        self._events = events
        self._room = Room(connection, caps)
        self._expiry = datetime.now(UTC) + timedelta(days=caps.settings.keep_days)
        self.newly_kept: list[ScoredMeme] = []
        self.new_candidates: list[bool] = []

    def would(self, scored_meme: ScoredMeme, lot: float) -> bool:
        """What `consider` would do with a meme that is not kept yet. It changes nothing."""
        room, verdict = self._room, scored_meme.verdict
        if lot < room.audit_chance(verdict) or (scored_meme.pseudo_label is not None and room.for_candidates > 0):
            return True
        if verdict.decision == "allow" or self._question_about(scored_meme):
            return False
        return bool(room.for_flagged > 0 or room.oldest_idle() or room.less_pressing(verdict))

    def consider(self, scored_meme: ScoredMeme, lot: float) -> None:
        """`lot` is its draw for the audit."""
        verdict = scored_meme.verdict
        kept = verdict.decision != "allow" and self._flag(scored_meme)
        if verdict.decision == "review":
            self._events.hold(self._connection, verdict.id, queued=kept)
        if scored_meme.pseudo_label is not None and self._room.for_candidates > 0:
            self._add_candidate(scored_meme, scored_meme.pseudo_label)
        if lot < (chance := self._room.audit_chance(verdict)):
            self._keep(scored_meme, "sample")
            self._enqueue("audit", scored_meme, priority=random.random(), chance=chance)
            self._room.audits += 1

    def _question_about(self, scored_meme: ScoredMeme) -> Row[Any] | None:
        if scored_meme.verdict.decision != "review":
            return None
        return next(iter(open_about(self._connection, [scored_meme.meme], ["flagged"])[0]), None)

    def _flag(self, scored_meme: ScoredMeme) -> bool:
        """A blocked meme is kept for an appeal. One for review is queued once, and each copy adds to its priority."""
        room, verdict = self._room, scored_meme.verdict
        if first := self._question_about(scored_meme):
            grown = {"copies": first.copies + 1, "priority": first.priority + priority_of(verdict)}
            its = update(reviews).where(reviews.c.id == first.id)
            self._connection.execute(its.values(expires_at=self._expiry, **grown))
            return True
        if not kept_among(self._connection, [scored_meme.meme]):
            if room.for_flagged <= 0 and not self._make_room(verdict):
                return False
            self._keep(scored_meme, "flagged")
            room.for_flagged -= 1
        if verdict.decision == "review":
            self._enqueue("flagged", scored_meme, priority=priority_of(verdict))
        return True

    def _make_room(self, verdict: Verdict) -> bool:
        """At the cap, a meme takes the place of the oldest that nobody waits on, or of a less pressing question."""
        if not (going := self._room.oldest_idle()):
            if not (going := self._room.less_pressing(verdict)):
                return False
            self._connection.execute(delete(reviews).where(reviews.c.id == going.id))
            self._events.give_up_on(self._connection, self._memes.from_row(going))
        self._connection.execute(update(memes).where(memes.c.key == going.meme).values(kept_for="nothing"))
        self._room.for_flagged += 1
        return True

    def _add_candidate(self, scored_meme: ScoredMeme, hateful: bool) -> None:
        if self._connection.scalar(select(candidates.c.meme).where(candidates.c.meme == scored_meme.meme.key)):
            return
        self._keep(scored_meme, "candidate")
        self._connection.execute(
            insert(candidates).values(
                meme=scored_meme.meme.key,
                hateful=hateful,
                raw_probability=scored_meme.raw_probability,
                model_version=scored_meme.verdict.model_version,
                created_at=datetime.now(UTC),
            )
        )
        self._room.for_candidates -= 1
        self.new_candidates.append(hateful)

    def _keep(self, scored_meme: ScoredMeme, reason: KeptFor) -> None:
        if keep(self._connection, scored_meme.meme, reason):
            self.newly_kept.append(scored_meme)

    def _enqueue(self, kind: Kind, scored_meme: ScoredMeme, **columns: float) -> None:
        enqueue(self._connection, kind, scored_meme.meme, scored_meme.verdict.id, expires_at=self._expiry, **columns)
