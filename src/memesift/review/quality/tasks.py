"""Adds and closes the review tasks that check a label, and says who may be asked them.

Such a task names no post. Its column `checked` has the label's id.
"""

import random
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, exists, false, func, select

from memesift.inputs.language import identify_language
from memesift.review.overrides import labels_on
from memesift.review.precedence import for_training, label_for_meme
from memesift.review.quality.disagreements import CONTRADICTING, open_disagreements, settles
from memesift.review.states import TaskAction
from memesift.review.tasks import move
from memesift.schema.label import ANONYMOUS
from memesift.schema.meme import Meme
from memesift.schema.review import CHECKING_KINDS, CheckingKind
from memesift.store import review_tasks
from memesift.store.labels import NOT_UNDONE
from memesift.store.memes import MEME_COLUMNS, meme_of
from memesift.store.quarantines import quarantined
from memesift.store.review_tasks import UNANSWERED, is_waiting, open_about
from memesift.store.tables import labels, memes, opinions, reviews
from memesift_client.replies import Label

_TRIED = 50  # trusted labels, of which the first that is in force and not in quarantine becomes the check
IS_TRUSTED = (labels.c.source == "trusted") & NOT_UNDONE


def open_to(who: str, now: datetime) -> ColumnElement[bool]:
    """Returns the condition that a task checks a label, waits, and is about a meme that `who` has not answered."""
    if who == ANONYMOUS:
        return false()
    return reviews.c.kind.in_(CHECKING_KINDS) & is_waiting(reviews, now) & ~_has_answered(who, reviews.c.lookup)


def add_task(
    connection: Connection, kind: CheckingKind, meme: Meme, checked: Label, keep: timedelta | None, **columns: object
) -> None:
    """Adds a task that expires after `keep`. With None, it waits until it is answered."""
    columns |= {"expires_at": keep and datetime.now(UTC) + keep, "withheld": quarantined(connection).matches(meme)}
    review_tasks.add(
        connection, checked.policy, kind, meme, None, checked=checked.label_id, priority=random.random(), **columns
    )


def draw_tasks(
    connection: Connection, meme: Meme, given: Sequence[Label], language: str | None, share: float, keep: timedelta
) -> None:
    """Follows a moderator's answer, the last of `given`, with a second opinion and with a check, each by chance."""
    label = given[-1]
    if label.who == ANONYMOUS or label.source != "moderator" or label.scope != "meme":
        return
    is_in_force = label == label_for_meme(given) == for_training(given)
    if random.random() < share and is_in_force and not _is_checked(connection, label):
        add_task(connection, "second_opinion", meme, label, keep, language=language)
    if random.random() < share and (found := _unseen_trusted_meme(connection, label.policy, label.who)):
        words = found[0].text or found[0].caption
        add_task(connection, "check", *found, keep, language=identify_language(words).code if words else None)


def close_needless_tasks(connection: Connection, label_ids: Sequence[int], labelled: Sequence[Meme]) -> None:
    """Closes the tasks that these new labels make needless. An undo reopens them, like any that a label answers."""
    tasks = open_about(connection, labelled, CHECKING_KINDS)
    checked_memes = [each for each in zip(label_ids, labelled, tasks, strict=True) if each[2]]
    all_given = labels_on(connection, [meme for _, meme, _ in checked_memes]) if checked_memes else []
    for (label_id, _, waiting), by_policy in zip(checked_memes, all_given, strict=True):
        for task in waiting:
            given = {label.label_id: label for label in by_policy[task.policy]}
            new, checked = given.get(label_id), given.get(task.checked)
            if new and checked and _makes_needless(connection, new, task, checked):
                still_open = review_tasks.find_by(connection, reviews.c.id, [task.id])
                move(connection, TaskAction.ANSWER, still_open, label=label_id)


def restore_tie_breaks(connection: Connection, policy: str) -> None:
    """Gives each open disagreement its task again, after its policy was disabled."""
    for meme, first, second in open_disagreements(connection, policy):
        if not review_tasks.find_by(connection, reviews.c.checked, [first.label_id], UNANSWERED):
            add_task(connection, "tie_break", meme, first, None, language=second.language)


def _makes_needless(connection: Connection, new: Label, task: Row[Any], checked: Label) -> bool:
    if task.kind == "tie_break":
        second = connection.execute(CONTRADICTING.where(opinions.c.checked == task.checked)).one()
        return settles(new, checked, second.who)
    replaces = new.scope == "meme" and new.label_id > checked.label_id
    return replaces and (task.kind == "second_opinion" or new.source == "trusted")


def _is_checked(connection: Connection, label: Label) -> bool:
    """A label that is sent twice is stored once, but may answer a task each time."""
    asked, answered = (exists().where(table.c.checked == label.label_id) for table in (reviews, opinions))
    return bool(connection.scalar(select(asked | answered)))


def _has_answered(who: str, lookup: ColumnElement[str]) -> ColumnElement[bool]:
    """A label under any policy counts, because its author was shown the meme's other labels."""
    has_an_opinion = exists().where(opinions.c.checked == labels.c.id, opinions.c.who == who)
    answered = select(labels.c.lookup).where(((labels.c.who == who) & NOT_UNDONE) | has_an_opinion)
    its = answered.correlate(None).subquery()
    return exists().where(its.c.lookup == lookup)


def _unseen_trusted_meme(connection: Connection, policy: str, who: str) -> tuple[Meme, Label] | None:
    """Reads the trusted labels from a random id onwards, as shuffling them all would hold the write lock too long."""
    ends = (select(end(labels.c.id)).where(labels.c.source == "trusted") for end in (func.min, func.max))
    start = random.randint(*(connection.scalar(end) or 0 for end in ends))
    is_waiting_already = exists().where(reviews.c.checked == labels.c.id, UNANSWERED)
    query = select(labels.c.id, *MEME_COLUMNS).join_from(labels, memes).order_by(labels.c.id).limit(_TRIED)
    query = query.where(IS_TRUSTED, labels.c.policy == policy, memes.c.kept_for.is_not(None))
    query = query.where(~is_waiting_already, ~_has_answered(who, labels.c.lookup))
    for part in (labels.c.id >= start, labels.c.id < start):
        for row in connection.execute(query.where(part)).all():
            meme = meme_of(row)
            trusted = for_training(labels_on(connection, [meme])[0][policy])
            if trusted and trusted.label_id == row.id and not quarantined(connection).matches(meme):
                return meme, trusted
    return None
