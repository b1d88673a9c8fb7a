"""What room the caps leave for one batch of traffic. Nothing is counted until it is asked for, or twice."""

import time
from functools import cached_property
from typing import Any

from sqlalchemy import Connection, Row, exists, func, select

from memesift.schema.settings import Settings
from memesift.schema.verdict import Verdict
from memesift.stats.review_sampling import audit_chance, priority_of
from memesift.store.review_tasks import OPEN, REVIEWS, UNANSWERED
from memesift.store.tables import candidates, memes, reviews

_REST_A_MEME = 2e-4  # seconds, so 4 at the default cap
_FLAGGED = memes.c.kept_for == "flagged"
_COUNT_CANDIDATES = select(func.count()).select_from(candidates)
_COUNT_FLAGGED = select(func.count()).where(_FLAGGED)
_AUDITS = select(func.count(), func.coalesce(func.sum(1 / reviews.c.chance), 0)).where(OPEN, reviews.c.kind == "audit")
_IDLE = select(memes.c.key.label("meme")).where(_FLAGGED, ~exists().where(reviews.c.meme == memes.c.key, UNANSWERED))
_UNASKED = REVIEWS.where(OPEN, reviews.c.kind == "flagged", reviews.c.asked_at.is_(None), _FLAGGED)


class Caps:
    """One process's. Finding that no flagged meme is idle takes a look at each, so the finding stands for a while."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.none_idle_until = 0.0


class Room:
    def __init__(self, connection: Connection, caps: Caps) -> None:
        self._connection = connection
        self._caps = caps
        self._settings = caps.settings
        self.audits, self._standing_for = connection.execute(_AUDITS).one()

    @cached_property
    def for_candidates(self) -> int:
        return self._settings.max_candidates - self._connection.execute(_COUNT_CANDIDATES).scalar_one()

    @cached_property
    def for_flagged(self) -> int:
        return self._settings.max_flagged - self._connection.execute(_COUNT_FLAGGED).scalar_one()

    def audit_chance(self, verdict: Verdict) -> float:
        rate, cap = self._settings.sample_rate, self._settings.max_sampled
        return audit_chance(verdict.score, rate, self.audits, self._standing_for, cap)

    def oldest_idle(self) -> Row[Any] | None:
        """A flagged meme that nobody waits on."""
        if time.monotonic() < self._caps.none_idle_until:
            return None
        if (found := self._connection.execute(_IDLE.order_by(memes.c.kept_at).limit(1)).first()) is None:
            self._caps.none_idle_until = time.monotonic() + _REST_A_MEME * self._settings.max_flagged
        return found

    def less_pressing(self, verdict: Verdict) -> Row[Any] | None:
        """The question that would give way to one about this verdict."""
        if verdict.decision != "review":
            return None
        query = _UNASKED.where(reviews.c.priority < priority_of(verdict)).order_by(reviews.c.priority).limit(1)
        return self._connection.execute(query).first()
