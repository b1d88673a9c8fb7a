"""Reads the decisions that one policy gave in a period, for a backtest."""

from collections import Counter
from collections.abc import Collection, Iterator
from datetime import UTC, datetime
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Engine, Row, Select, false, func, select

from memesift.schema.card import STARTER
from memesift.store.labels import NOT_UNDONE
from memesift.store.policy_verdicts import quick_score
from memesift.store.tables import labels, memes, reviews, verdicts
from memesift_client.replies import Decision

_AT_ONCE = 1000
_HELD = ("review", "block")
_HAS_PICTURE = memes.c.picture.is_not(None)
_CAN_BE_SCORED = memes.c.picture.is_(None) | (memes.c.kept_for != "nothing")


class PastPost(NamedTuple):
    id: str
    meme: str
    version: str
    score: float
    decision: Decision
    is_unjudged: bool
    """Whether it goes to review at any score."""


class Stratum(NamedTuple):
    """Posts that had a similar chance of being kept."""

    decision: Decision
    has_picture: bool


class SampledPost(NamedTuple):
    post: PastPost
    posts: int
    """How many posts of its meme it stands for exactly."""
    weight: float
    """Within its stratum, this is in proportion to the traffic that it stands for."""


class PastPosts:
    """A post is "by the model" if it has a score, and no label, match, hash list or quarantine decided it."""

    def __init__(self, engine: Engine, policy: str, since: datetime, languages: Collection[str] | None) -> None:
        """`languages` are the model's. They tell which of the verdicts of earlier releases were unjudged."""
        self._engine = engine
        self._policy = policy
        self._since = since
        self._in_period = verdicts.c.created_at.between(since, datetime.now(UTC))  # the same posts in every query

        def field(name: str, usual: str) -> ColumnElement[str]:
            return func.coalesce(verdicts.c.policies[policy, name].as_string(), usual)

        score = verdicts.c.policies[policy, "score"].as_float()
        self._quick_score = quick_score(engine, policy)
        self._decision, self._model_decision = field("decision", "allow"), field("model_decision", "allow")
        self._is_scored = score.is_not(None)
        self._by_model = self._is_scored & (field("decided_by", "model") == "model")
        self._by_model &= verdicts.c.decided_by != "quarantine"
        is_foreign = verdicts.c.language.not_in(languages) if languages else false()
        is_marked = func.coalesce(verdicts.c.policies[policy, "unjudged"].as_boolean(), is_foreign, false())
        self._is_unjudged = (self._model_decision != "allow") & is_marked
        version = field("model_version", STARTER)
        self._posts: Any = select(*verdicts.c["id", "meme"], version, score, self._model_decision, self._is_unjudged)

    def decisions(self) -> Counter[Decision]:
        """Counts the period's posts by the decision that they were given. One that it did not score is allowed."""
        [(posts,)] = self._all(select(func.count()).where(self._in_period))
        held = select(self._decision.label("given")).where(self._in_period, verdicts.c.decision.in_(_HELD)).subquery()
        found = self._all(select(held.c.given, func.count()).group_by(held.c.given))
        counts = Counter[Decision]({row.given: row[1] for row in found if row.given != "allow"})
        counts["allow"] = posts - counts.total()
        return counts

    def changed_by(self, threshold: float) -> Iterator[PastPost]:
        """Yields the posts that this review threshold would have moved into review or out of it, the newest first."""
        # The conditions that rule out most posts with the least JSON come first.
        comes_in = (self._quick_score >= threshold) & (self._decision == "allow")
        goes_out = (verdicts.c.decision != "allow") & (self._quick_score < threshold) & (self._decision == "review")
        query = self._posts.where(self._in_period, comes_in | (goes_out & ~self._is_unjudged), self._by_model)
        query = query.order_by(verdicts.c.created_at.desc()).execution_options(yield_per=_AT_ONCE)
        with self._engine.connect() as connection, connection.execute(query) as rows:
            yield from map(PastPost._make, rows)

    def strata(self) -> tuple[Counter[Stratum], Counter[Decision]]:
        """Counts the posts that are by the model in each stratum, and the others by their decision."""
        each = select(self._decision, _HAS_PICTURE, self._by_model).join_from(verdicts, memes).where(self._in_period)
        columns = each.subquery().c
        by_model, others = Counter[Stratum](), Counter[Decision]()
        for decision, has_picture, is_by_model, count in self._all(select(*columns, func.count()).group_by(*columns)):
            if is_by_model:
                by_model[Stratum(decision, has_picture)] += count
            else:
                others[decision] += count
        return by_model, others

    def kept(self, stratum: Stratum, most: int) -> list[SampledPost]:
        """Returns a post of each meme of a stratum that can be scored again. A limit takes a random share of them."""
        of_memes = self._in(stratum, select(func.max(verdicts.c.id).label("id"), func.count().label("posts")))
        some = of_memes.group_by(verdicts.c.meme).order_by(verdicts.c.meme).limit(most).subquery()  # keys are hashes
        rows = self._all(self._posts.add_columns(some.c.posts).join_from(verdicts, some, some.c.id == verdicts.c.id))
        return [SampledPost(PastPost._make(row[:-1]), row[-1], row[-1]) for row in rows]

    def audited(self, stratum: Stratum, most: int) -> list[SampledPost]:
        """Returns the posts of a stratum that the audit sampled at random, and that can be scored again."""
        query = self._in(stratum, self._posts.add_columns(reviews.c.chance))
        query = query.join(reviews, reviews.c.verdict == verdicts.c.id)
        query = query.where(reviews.c.kind == "audit", reviews.c.policy == self._policy)
        rows = self._all(query.order_by(verdicts.c.id).limit(most))
        return [SampledPost(PastPost._make(row[:-1]), 1, 1 / row[-1]) for row in rows]

    def labelled(self) -> list[tuple[PastPost, bool]]:
        """Returns the period's last post of each labelled meme, with whether its label says that it violates."""
        its = verdicts.alias()
        last = select(its.c.id).where(its.c.meme == labels.c.meme, its.c.created_at >= self._since)
        last_id = last.order_by(its.c.created_at.desc()).limit(1).correlate(labels).scalar_subquery()
        query = self._posts.add_columns(labels.c.violates)
        query = query.select_from(labels.join(verdicts, verdicts.c.id == last_id))
        query = query.where(labels.c.policy == self._policy, NOT_UNDONE, self._is_scored)
        winner_last = labels.c.scope == "meme", labels.c.source.in_(["appeal", "admin"]), labels.c.id
        winners = {row.meme: row for row in self._all(query.order_by(*winner_last))}
        return [(PastPost._make(row[:-1]), row[-1]) for row in winners.values()]

    def _in(self, stratum: Stratum, query: Select[*tuple[Any, ...]]) -> Select[*tuple[Any, ...]]:
        its = self._decision == stratum.decision, _HAS_PICTURE if stratum.has_picture else ~_HAS_PICTURE
        return query.join_from(verdicts, memes).where(self._in_period, _CAN_BE_SCORED, self._by_model, *its)

    def _all(self, query: Select[*tuple[Any, ...]]) -> list[Row[*tuple[Any, ...]]]:
        with self._engine.connect() as connection:
            return list(connection.execute(query))
