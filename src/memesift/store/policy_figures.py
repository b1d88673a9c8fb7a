"""Counts each policy's labels and flags. Only the latest rows of `verdicts` are read, however many there are."""

from collections import defaultdict
from typing import Any

from sqlalchemy import Connection, func, select

from memesift.schema.policy import Policy
from memesift.store.labels import NOT_UNDONE
from memesift.store.policy_verdicts import model_decisions
from memesift.store.tables import labels, retractions, verdicts

_LATEST_POSTS = 2000
_LATEST_ANSWERS = 1000
_LABELS = labels.outerjoin(retractions)


def labelled_memes(connection: Connection) -> dict[str, int]:
    """Returns how many memes have a label under each policy that has any."""
    query: Any = select(labels.c.policy, func.count(labels.c.meme.distinct())).select_from(_LABELS).where(NOT_UNDONE)
    return dict(connection.execute(query.group_by(labels.c.policy)).all())


def answers_to_flags(connection: Connection, policy: Policy) -> list[bool]:
    """Returns whether people found a violation in each meme that the model flagged. A meme's last label counts."""
    flagged = verdicts.c.policies[policy.name, "model_decision"].as_string().in_(["review", "block"])
    query = select(*labels.c["meme", "violates"]).select_from(_LABELS.join(verdicts, labels.c.verdict == verdicts.c.id))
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
