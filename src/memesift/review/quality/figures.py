"""Works out how well a policy's moderators agree, and each one's figures."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import Any

from sqlalchemy import ColumnElement, Connection, Engine, Select, exists, func, select

from memesift.review.overrides import labels_by_key
from memesift.review.precedence import label_for_post
from memesift.review.quality.blind_tasks import opinion_as_label
from memesift.review.quality.disagreements import open_disagreements
from memesift.review.quality.doubts import doubted_labels
from memesift.review.quality.tasks import IS_TRUSTED
from memesift.schema.quality import Disagreement, Moderator, Quality, Share
from memesift.schema.words import words_of
from memesift.stats.agreement import krippendorffs_alpha, share_of
from memesift.store.labels import NOT_UNDONE
from memesift.store.policies import get_policy
from memesift.store.quarantines import quarantined
from memesift.store.review_tasks import TASKS
from memesift.store.tables import labels, opinions, retractions, reviews

Outcomes = dict[str, Counter[bool]]
"""For each moderator, how often something was and was not so."""

_PERIOD = timedelta(days=90)
_LISTED = 50
_LATEST_PAIRS, _LATEST_APPEALS = 10_000, 2000  # these are compared in Python, while an admin waits
_BY_A_PERSON = labels.c.source.not_in(["import", "trusted"])
_later = labels.alias()
_IS_CORRECTED = exists().where(
    _later.c.meme == labels.c.meme,
    _later.c.policy == labels.c.policy,
    _later.c.id > labels.c.id,
    _later.c.source.concat("") == "trusted",  # the concatenation makes SQLite use the index of memes
    _later.c.violates != labels.c.violates,
)
_IS_WITHDRAWN = exists().where(retractions.c.label == labels.c.id, retractions.c.who == labels.c.who)


def quality(engine: Engine, policy: str, share: float, since: datetime | None = None) -> Quality:
    """The period is the last 90 days, unless `since` is given. `share` is the setting `second_opinion_share`."""
    since = since or datetime.now(UTC) - _PERIOD
    with engine.connect() as connection:
        policy, hidden = get_policy(connection, policy).name, quarantined(connection)
        pairs = _opinions(policy, since, opinions.c.kind == "second_opinion", ~_IS_WITHDRAWN)
        latest = pairs.add_columns(labels.c.violates, opinions.c.violates).order_by(opinions.c.id.desc())
        answers = [(first, second) for first, second in connection.execute(latest.limit(_LATEST_PAIRS))]
        disputed = [each for each in open_disagreements(connection, policy) if not hidden.matches(each.meme)]
        return Quality(
            policy=policy,
            since=since,
            second_opinion_share=share,
            trusted_labels=connection.scalar(select(func.count()).where(IS_TRUSTED, labels.c.policy == policy)),
            alpha=krippendorffs_alpha(answers),
            moderators=list(_moderators(connection, policy, since, pairs)),
            open_disagreements=len(disputed),
            disagreements=[
                Disagreement(
                    meme=meme.key,
                    has_picture=bool(meme.picture),
                    **words_of(meme),
                    label=first,
                    second=opinion_as_label(connection, second),
                )
                for meme, first, second in disputed[:_LISTED]
            ],
            doubted=doubted_labels(connection, policy, _LISTED),
        )


def _moderators(connection: Connection, policy: str, since: datetime, pairs: Select[Any]) -> Iterator[Moderator]:
    """Yields them by name, and not by any figure, as most of their intervals overlap."""
    checks = _opinions(policy, since, opinions.c.kind == "check", IS_TRUSTED, ~_IS_CORRECTED)
    answers, overturned = _count_answers(connection, policy, since), _overturned(connection, policy, since)
    agreed = _count_agreement(connection, pairs, labels.c.who, opinions.c.who)
    correct = _count_agreement(connection, checks, opinions.c.who)
    for who in sorted({*answers, *agreed, *overturned}, key=lambda who: (who.casefold(), who)):
        yield Moderator(
            who=who,
            answers=answers[who],
            agreement=_share(agreed[who]),
            checks=_share(correct[who]),
            overturned=_share(overturned[who]),
        )


def _opinions(policy: str, since: datetime, *conditions: ColumnElement[bool]) -> Select[Any]:
    """Returns a query, with no columns yet, of a period's opinions and the labels that they are about."""
    query: Select[Any] = select().select_from(opinions.join(labels))
    return query.where(labels.c.policy == policy, opinions.c.created_at >= since, *conditions)


def _count_agreement(connection: Connection, query: Select[Any], *credited: ColumnElement[str]) -> Outcomes:
    agrees, found = labels.c.violates == opinions.c.violates, defaultdict[str, Counter[bool]](Counter)
    grouped = query.add_columns(func.count(), agrees, *credited).group_by(agrees, *credited)
    for count, agreed, *names in connection.execute(grouped):
        for who in names:
            found[who][agreed] += count
    return found


def _count_answers(connection: Connection, policy: str, since: datetime) -> Counter[str]:
    """Counts each person's labels and opinions. The labels that settled one raid are one answer."""
    count = func.count() - func.count(labels.c.raid) + func.count(labels.c.raid.distinct())
    given = select(labels.c.who, count).group_by(labels.c.who)
    given = given.where(labels.c.policy == policy, labels.c.created_at >= since, _BY_A_PERSON, NOT_UNDONE)
    blind = _opinions(policy, since).add_columns(opinions.c.who, func.count()).group_by(opinions.c.who)
    found = Counter[str]()
    for query in (given, blind):
        found.update(dict(connection.execute(query).all()))
    return found


def _overturned(connection: Connection, policy: str, since: datetime) -> Outcomes:
    """Compares the answer to each appeal with the label that was in force on its post until then."""
    decided = reviews.c.kind == "appeal", reviews.c.policy == policy, reviews.c.label.is_not(None)
    query = TASKS.where(*decided, reviews.c.created_at >= since).order_by(reviews.c.label.desc())
    tasks = connection.execute(query.limit(_LATEST_APPEALS)).all()
    labelled, found = labels_by_key(connection, tasks), defaultdict[str, Counter[bool]](Counter)
    for task in {(task.ref or task.verdict, task.label): task for task in tasks}.values():
        given = labelled[task.meme][1][policy]
        contested = label_for_post([each for each in given if each.label_id < task.label], task.verdict, task.ref)
        answer = next((each for each in given if each.label_id == task.label), None)
        if answer and contested and contested.source not in ("import", "trusted"):
            found[contested.who][answer.violates != contested.violates] += 1
    return found


def _share(outcomes: Counter[bool]) -> Share:
    return share_of(outcomes[True], outcomes.total())
