"""Chooses the memes that the judge is asked about, most useful first."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from itertools import chain, zip_longest
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, Select, exists, literal, or_, select

from memesift.schema.judgement import Purpose
from memesift.schema.policy import Policy
from memesift.store import judgements, tables
from memesift.store.memes import MEME_COLUMNS
from memesift.store.review_tasks import TASKS, in_queue
from memesift.store.tables import listed, memes, reviews

SPARE: tuple[Purpose, ...] = ("audit", "kept")
"""The purposes that only get the budget that the others leave."""

_SHARES: dict[Purpose, float] = {"flagged": 0.5, "report": 0.3, "lesson": 0.2}
_RECENT = 100  # the latest requests, over which each purpose gets its share
_KEPT_FOR = "sample", "flagged", "candidate"  # the model is already sure of its candidates
_IS_LISTED = exists().where(listed.c.meme == memes.c.key)  # a hash list may hold illegal pictures

Choice = tuple[Purpose, Row[Any]]
"""A purpose, and a row with `policy` and `MEME_COLUMNS`."""


class Selection:
    """Finds the memes that have no judgement, or whose claim or delay has run out. It may yield copies of one meme."""

    def __init__(
        self, connection: Connection, model: str, policies: Sequence[Policy], most: int, now: datetime
    ) -> None:
        self._connection = connection
        self._model = model
        self._policies = policies
        self._most = most
        self._now = now

    def awaited(self) -> Iterator[Choice]:
        """Yields urgent posts, then raids, and then flagged posts, reports and lessons by their shares."""
        waiting = in_queue(self._now)
        if urgent := [each.name for each in self._policies if each.is_urgent]:
            for kind in ("raid", "report", "flagged"):
                yield from self._tasks(kind, waiting & reviews.c.policy.in_(urgent))
            waiting &= reviews.c.policy.not_in(urgent)
        yield from self._tasks("raid", waiting)
        queues = {kind: self._tasks(kind, waiting) for kind in _SHARES}
        if any(queues.values()):
            yield from by_shares(queues, judgements.recent_purposes(self._connection, _RECENT))

    def spare(self) -> Iterator[Choice]:
        """Yields the audits that people have answered or will answer, and then the newest kept memes."""
        yield from self._tasks("audit", in_queue(self._now) | reviews.c.label.is_not(None))
        for reason in _KEPT_FOR:
            by_policy = [self._rows(self._kept(reason, policy)) for policy in self._policies]
            yield from (("kept", row) for row in chain.from_iterable(zip_longest(*by_policy)) if row)

    def _tasks(self, kind: Purpose, which: ColumnElement[bool]) -> list[Choice]:
        is_due = or_(*((reviews.c.policy == each.name) & self._is_due(each) for each in self._policies))
        query = TASKS.where(reviews.c.kind == kind, which, is_due)
        return [(kind, row) for row in self._rows(query.order_by(reviews.c.priority.desc(), reviews.c.created_at))]

    def _kept(self, reason: str, policy: Policy) -> Select[Any]:
        query = select(literal(policy.name).label("policy"), *MEME_COLUMNS)
        return query.where(memes.c.kept_for == reason, self._is_due(policy)).order_by(memes.c.kept_at.desc())

    def _is_due(self, policy: Policy) -> ColumnElement[bool]:
        rows = tables.judgements.c
        is_later = rows.due_at.is_(None) | (rows.due_at > self._now)
        return ~exists().where(rows.meme == memes.c.key, judgements.by(self._model, policy), is_later)

    def _rows(self, query: Select[Any]) -> Sequence[Row[Any]]:
        return self._connection.execute(query.where(~_IS_LISTED).limit(self._most)).all()


def by_shares(queues: Mapping[Purpose, Sequence[Choice]], recent: Sequence[Purpose]) -> list[Choice]:
    """Merges the queues, always taking from the one that is furthest behind its share of the `recent` requests."""
    asked = Counter(recent)
    turns = [
        ((asked[kind] + place + 0.5) / _SHARES[kind], choice)
        for kind, queue in queues.items()
        for place, choice in enumerate(queue)
    ]
    return [choice for _, choice in sorted(turns, key=lambda turn: turn[0])]
