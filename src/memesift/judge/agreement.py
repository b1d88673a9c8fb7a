"""Pairs the judge's answers with the labels that people gave on held posts, without having seen those answers."""

from datetime import UTC, datetime, timedelta
from typing import Any

from sqlalchemy import Connection, Select, exists

from memesift.matching.label_rules import first_copies
from memesift.schema.policy import Policy
from memesift.stats.judge_agreement import SAMPLED_SHARE, Comparison, confident_answer
from memesift.store import judgements, tables
from memesift.store.labels import LABELS, NOT_UNDONE
from memesift.store.memes import meme_of
from memesift.store.policies import revisions_of
from memesift.store.policy_verdicts import is_held_by_the_model
from memesift.store.tables import labels, retractions

PERIOD = timedelta(days=30)

_LATEST = 2000  # labels. They are compared with their copies in Python
_earlier = labels.alias()
# A moderator is shown the judge's answer after their own. So that one counts, even if they then undo or change it.
_IS_NOT_REVOKED = NOT_UNDONE | (retractions.c.who == labels.c.who)
_IS_A_FIRST_ANSWER = ~exists().where(
    _earlier.c.meme == labels.c.meme,
    _earlier.c.policy == labels.c.policy,
    _earlier.c.who == labels.c.who,
    _earlier.c.id < labels.c.id,
)


def comparisons(connection: Connection, model: str, policy: Policy) -> list[Comparison]:
    """Returns one comparison for each meme and its copies, the newest first.

    Of the memes that the judge was allowed to settle, only the random sample counts. People see the others only after
    a report or an appeal, or when a guard has stopped the judge.
    """
    rows = connection.execute(_first_answers(connection, model, policy).limit(_LATEST)).all()[::-1]
    labelled = [meme_of(row) for row in rows]
    firsts = sorted(set(first_copies(labelled)), reverse=True)
    judged = judgements.answered_about(connection, model, policy, [labelled[at] for at in firsts])
    return [
        Comparison(confident_answer(its[0].probability), rows[at].violates, 1 / SAMPLED_SHARE if draws else 1)
        for at, its in zip(firsts, judged, strict=True)
        if its and all(draws := [row.is_sampled for row in its if row.is_sampled is not None])
    ]


def latest_label(connection: Connection, model: str, policy: Policy) -> int | None:
    """Returns the id of the newest label that `comparisons` would read. It takes far less time."""
    row = connection.execute(_first_answers(connection, model, policy).limit(1)).first()
    return row.label_id if row else None


def _first_answers(connection: Connection, model: str, policy: Policy) -> Select[Any]:
    same_rule = [each.revision for each in revisions_of(connection, policy.name) if each.rule == policy.rule]
    may_be_judged = tables.judgements.c.lookup == labels.c.lookup, judgements.by(model, policy), judgements.ANSWERED
    query: Select[Any] = LABELS.order_by(None).order_by(labels.c.id.desc())
    query = query.where(
        labels.c.policy == policy.name, labels.c.revision.in_(same_rule), exists().where(*may_be_judged)
    )
    query = query.where(labels.c.created_at >= datetime.now(UTC) - PERIOD, labels.c.raid.is_(None))
    return query.where(is_held_by_the_model(policy.name), _IS_NOT_REVOKED, _IS_A_FIRST_ANSWER)
