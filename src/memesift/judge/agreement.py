"""Pairs the judge's answers with the labels that people gave on held posts, without having seen those answers."""

from collections import Counter
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from sqlalchemy import Connection, Select, exists, func, select

from memesift.matching.label_rules import first_copies
from memesift.schema.policy import Policy
from memesift.stats.judge_agreement import SAMPLED_SHARE, Comparison, confident_answer
from memesift.store import judgements, tables
from memesift.store.labels import LABELS, NOT_UNDONE
from memesift.store.memes import meme_of
from memesift.store.policies import revisions_of
from memesift.store.policy_verdicts import is_held_by_the_model
from memesift.store.tables import labels, retractions, verdicts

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


class _Stratum(NamedTuple):
    """Memes that have a like chance of being answered by a person, as the queue gives each such group a share."""

    judged_violating: bool
    is_sampled: bool


def comparisons(connection: Connection, model: str, policy: Policy) -> list[Comparison]:
    """Returns one comparison for each meme and its copies, the newest first.

    Of the memes that the judge was allowed to settle, only the random sample counts. People see the others only after
    a report or an appeal, or when a guard has stopped the judge.

    The queue shows people more of what the judge calls violating, which would hide the violations that it misses. So
    each comparison also stands for its share of the memes of its stratum that nobody has answered.
    """
    rows = connection.execute(_first_answers(connection, model, policy).limit(_LATEST)).all()[::-1]
    labelled = [meme_of(row) for row in rows]
    firsts = sorted(set(first_copies(labelled)), reverse=True)
    judged = judgements.answered_about(connection, model, policy, [labelled[at] for at in firsts])
    pairs = [
        (its[0].probability, rows[at].violates, _Stratum(its[0].probability >= 0.5, bool(draws)))
        for at, its in zip(firsts, judged, strict=True)
        if its and all(draws := [row.is_sampled for row in its if row.is_sampled is not None])
    ]
    since = rows[0].created_at if len(rows) == _LATEST else datetime.now(UTC) - PERIOD
    answered, unanswered = Counter(each[2] for each in pairs), _unanswered(connection, model, policy, since)
    weights = {
        stratum: (1 + unanswered[stratum] / count) / (SAMPLED_SHARE if stratum.is_sampled else 1)
        for stratum, count in answered.items()
    }
    return [Comparison(confident_answer(said), violates, weights[stratum]) for said, violates, stratum in pairs]


def latest_label(connection: Connection, model: str, policy: Policy) -> int | None:
    """Returns the id of the newest label that `comparisons` would read. It takes far less time."""
    row = connection.execute(_first_answers(connection, model, policy).limit(1)).first()
    return row.label_id if row else None


def _unanswered(connection: Connection, model: str, policy: Policy, since: datetime) -> Counter[_Stratum]:
    """Counts the memes that the model held, that the judge answered and left to people, and that have no label."""
    said = tables.judgements.c
    is_labelled = exists().where(labels.c.meme == said.meme, labels.c.policy == policy.name)
    is_held = exists().where(verdicts.c.meme == said.meme, is_held_by_the_model(policy.name))
    each = select((said.probability >= 0.5).label("judged_violating"), said.is_sampled.is_(True).label("is_sampled"))
    each = each.where(judgements.by(model, policy), judgements.ANSWERED, said.answered_at >= since)
    each = each.where(said.purpose == "flagged", ~said.is_copy, said.is_sampled.is_not(False), ~is_labelled, is_held)
    columns = each.subquery().c
    counted = connection.execute(select(*columns, func.count()).group_by(*columns))
    return Counter({_Stratum(*row[:2]): row[2] for row in counted})


def _first_answers(connection: Connection, model: str, policy: Policy) -> Select[Any]:
    same_rule = [each.revision for each in revisions_of(connection, policy.name) if each.rule == policy.rule]
    may_be_judged = tables.judgements.c.lookup == labels.c.lookup, judgements.by(model, policy), judgements.ANSWERED
    query: Select[Any] = LABELS.order_by(None).order_by(labels.c.id.desc())
    query = query.where(
        labels.c.policy == policy.name, labels.c.revision.in_(same_rule), exists().where(*may_be_judged)
    )
    query = query.where(labels.c.created_at >= datetime.now(UTC) - PERIOD, labels.c.raid.is_(None))
    return query.where(is_held_by_the_model(policy.name), _IS_NOT_REVOKED, _IS_A_FIRST_ANSWER)
