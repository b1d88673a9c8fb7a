"""Follows the scores that untrained policies gave to the latest distinct memes, on which their budgets are set."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import Engine, select

from memesift.schema.card import STARTER
from memesift.schema.policy import Policy
from memesift.stats.thresholds import BUDGET_WINDOW
from memesift.store.policy_verdicts import scores_by
from memesift.store.tables import verdicts

_MOST_POSTS = 10 * BUDGET_WINDOW  # read in one go, however many of them are the same meme
_NEWEST = select(*verdicts.c["meme", "created_at", "policies"]).order_by(verdicts.c.created_at.desc())
_NEWEST = _NEWEST.limit(_MOST_POSTS).execution_options(yield_per=BUDGET_WINDOW)


class RecentScores:
    """Each `read` fetches only the verdicts that were stored since the last, by this replica or any other."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._read_until: datetime | None = None
        self._scores: dict[str, dict[str, tuple[datetime, float]]] = defaultdict(
            dict
        )  # by policy and meme, oldest first

    def read(self) -> None:
        query = _NEWEST.where(verdicts.c.created_at > self._read_until) if self._read_until else _NEWEST
        newest: dict[str, Any] = {}
        with self._engine.connect() as connection, connection.execute(query) as rows:
            for row in rows:
                newest.setdefault(row.meme, row)
                if len(newest) == BUDGET_WINDOW:
                    break
        for meme, scored_at, stored in reversed(newest.values()):
            self._read_until = scored_at
            for policy, score in scores_by(stored, STARTER).items():
                its = self._scores[policy]
                its.pop(meme, None)
                its[meme] = scored_at, score
                if len(its) > BUDGET_WINDOW:
                    del its[next(iter(its))]

    def of(self, policy: Policy) -> Sequence[float]:
        """Returns the scores that were given under the policy's latest revision."""
        return [score for at, score in self._scores[policy.name].values() if at >= policy.created_at]
