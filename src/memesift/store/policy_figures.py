"""Reads each policy's labels, flags and scores, from a bounded number of verdicts however many there are."""

from collections import defaultdict
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Connection, and_, func, select

from memesift.schema.card import STARTER
from memesift.schema.policy import Policy
from memesift.store.labels import NOT_UNDONE
from memesift.store.policy_verdicts import model_decisions
from memesift.store.tables import labels, verdicts

_LATEST_POSTS = 2000
_LATEST_ANSWERS = 1000


def labelled_memes(connection: Connection) -> dict[str, int]:
    """Returns how many memes have a label under each policy that has any."""
    query: Any = select(labels.c.policy, func.count(labels.c.meme.distinct())).where(NOT_UNDONE)
    return dict(connection.execute(query.group_by(labels.c.policy)).all())


def answers_to_flags(connection: Connection, policy: Policy) -> list[bool]:
    """Returns whether people found a violation in each meme that the model flagged. A meme's last label counts."""
    flagged = verdicts.c.policies[policy.name, "model_decision"].as_string().in_(["review", "block"])
    query = select(*labels.c["meme", "violates"]).select_from(labels.join(verdicts, labels.c.verdict == verdicts.c.id))
    query = query.where(labels.c.policy == policy.name, labels.c.revision == policy.revision, NOT_UNDONE, flagged)
    rows = connection.execute(query.order_by(labels.c.id.desc()).limit(_LATEST_ANSWERS)).all()
    return list({row.meme: row.violates for row in reversed(rows)}.values())


def latest_flags(connection: Connection) -> dict[str, list[bool]]:
    """Returns whether each policy's model flagged each of the latest posts that it scored."""
    flags = defaultdict(list)
    latest = select(verdicts.c.policies).order_by(verdicts.c.created_at.desc()).limit(_LATEST_POSTS)
    for stored in connection.scalars(latest):
        for policy, decision in model_decisions(stored).items():
            flags[policy].append(decision != "allow")
    return flags


def first_scored_at(connection: Connection, policy: Policy, version: str) -> datetime | None:
    """Returns when a version first scored a post under a policy's latest revision. It may read every verdict."""
    query = select(verdicts.c.created_at).where(verdicts.c.created_at >= policy.created_at, _scored_by(policy, version))
    first: datetime | None = connection.scalar(query.order_by(verdicts.c.created_at).limit(1))
    return first


def scores_among(
    connection: Connection, policy: Policy, version: str, count: int, since: datetime | None
) -> list[float]:
    """Returns a version's scores among the first `count` posts from `since` on, or else among the latest `count`."""
    window = select(verdicts.c.id).where(verdicts.c.created_at >= (since or policy.created_at)).correlate(None)
    window = window.order_by(verdicts.c.created_at if since else verdicts.c.created_at.desc()).limit(count)
    query = select(verdicts.c.policies[policy.name, "score"].as_float())
    return list(connection.scalars(query.where(verdicts.c.id.in_(window), _scored_by(policy, version))))


def _scored_by(policy: Policy, version: str) -> ColumnElement[bool]:
    score, scorer = (verdicts.c.policies[policy.name, field].as_string() for field in ("score", "model_version"))
    return and_(score.is_not(None), func.coalesce(scorer, STARTER) == version)
