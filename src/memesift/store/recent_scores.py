"""Follows the scores that each policy gave to the latest distinct memes, on which review budgets are measured."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from sqlalchemy import Engine, exists, func, select

from memesift.policies.threshold_choices import is_untrained
from memesift.schema.policy import Policy
from memesift.stats.thresholds import BUDGET_WINDOW
from memesift.store.policy_verdicts import versions_and_scores
from memesift.store.tables import verdicts

_MOST_POSTS = 10 * BUDGET_WINDOW  # read in one go, however many of them are the same meme
_NEWEST = select(*verdicts.c["meme", "created_at", "policies"]).order_by(verdicts.c.created_at.desc())
_NEWEST = _NEWEST.limit(_MOST_POSTS).execution_options(yield_per=BUDGET_WINDOW)


class _Scored(NamedTuple):
    at: datetime
    version: str
    score: float


class RecentScores:
    """Each `read` fetches only the verdicts that are dated after those of the last, by this replica or any other.

    It misses a batch that is committed after a later one has been read. That does not depend on the batch's scores, so
    the rest are still a fair sample.
    """

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._read_until: datetime | None = None
        self._scores: dict[str, dict[str, _Scored]] = defaultdict(dict)  # by policy and meme, oldest first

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
            for policy, (version, score) in versions_and_scores(stored).items():
                its = self._scores[policy]
                its.pop(meme, None)
                its[meme] = _Scored(scored_at, version, score)
                if len(its) > BUDGET_WINDOW:
                    del its[next(iter(its))]

    def of(self, policy: Policy, version: str) -> Sequence[float]:
        """Returns a version's scores. An untrained model changes with each revision, so only the latest one's count."""
        its = [each for each in self._scores[policy.name].values() if each.version == version]
        return [each.score for each in its if each.at >= policy.created_at or not is_untrained(policy, version)]


def memes_in_the_last_day(engine: Engine) -> int:
    """Returns how many distinct memes were posted. In heavy traffic, it scales up the count of the latest posts.

    It is 0 until the first post is a day old, because part of a day would be taken for a whole one.
    """
    today = verdicts.c.created_at >= datetime.now(UTC) - timedelta(days=1)
    latest = select(verdicts.c.meme).where(today).order_by(verdicts.c.created_at.desc()).limit(_MOST_POSTS).subquery()
    with engine.connect() as connection:
        if not connection.scalar(select(exists().where(~today))):
            return 0
        read, distinct = connection.execute(select(func.count(), func.count(latest.c.meme.distinct()))).one()
        return read and round(connection.execute(select(func.count()).where(today)).scalar_one() * distinct / read)
