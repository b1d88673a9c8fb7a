"""Stores a reviewer's label and closes the questions that it answers, inside another module's transaction."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, bindparam, exists, select, update

from memesift.review.labels import NewLabel
from memesift.review.precedence import for_the_post, is_final, is_on_the_post, is_past_appeal, may_hear_the_appeal
from memesift.schema.errors import BadInputError, SameModeratorError
from memesift.schema.label import Label
from memesift.schema.meme import Meme
from memesift.store.review_tasks import OPEN, Subject, owe_events_for
from memesift.store.tables import labels, reviews, verdicts

_CLOSE = update(reviews).where(reviews.c.id == bindparam("review"))


class Answered(NamedTuple):
    label_id: int
    meme: Meme
    """The meme that bears the label, which may be a kept copy of the one that was named."""
    has_unseen_reports: bool = False


def appeal_on(subject: Subject, waiting: Sequence[Row[Any]]) -> Row[Any] | None:
    """Returns the waiting appeal that a label on this subject decides."""
    seen = (row for row in waiting if row.kind == "appeal" and subject.is_post_of(row) and subject.has_seen(row))
    return min(seen, key=lambda row: row.created_at, default=None)


def has_had_its_appeal(connection: Connection, subject: Subject, given: Sequence[Label]) -> bool:
    """Whether an appeal on this meme under this `ref` has been decided, by a label that still stands."""
    if subject.verdict is None:
        return False
    which = verdicts.c.ref == subject.ref if subject.ref else verdicts.c.id == subject.verdict
    its = select(verdicts.c.id).where(which, verdicts.c.meme == subject.meme.key)
    answered = exists().where(reviews.c.verdict.in_(its), reviews.c.kind == "appeal", ~OPEN)
    label = for_the_post(given, subject.verdict, subject.ref)
    return is_past_appeal(label, bool(connection.scalar(select(answered))), subject.verdict, subject.ref)


def with_appeal_rules(
    connection: Connection,
    new: NewLabel,
    subject: Subject,
    waiting: Sequence[Row[Any]],
    given: Sequence[Label],
    clear_meme: bool,
) -> NewLabel:
    """A label that answers an appeal outranks a moderator's, and settles that post alone unless it clears the meme."""
    appeal, source = appeal_on(subject, waiting), new.source
    if appeal and source != "admin":
        if not may_hear_the_appeal(new.who, given, subject.verdict, subject.ref):
            raise SameModeratorError("This post is under appeal, which a different moderator must decide.")
        source = "appeal"
    # The appeal may have just been decided, by another reviewer or by this one's first try.
    standing = for_the_post(given, subject.verdict, subject.ref)
    if standing and not (appeal or clear_meme) and _repeats_an_appeals_answer(new, standing):
        source = "appeal"
    frees_it_again = not (new.hateful or subject.kind) and has_had_its_appeal(connection, subject, given)
    if subject.verdict and not clear_meme and (appeal or frees_it_again or "appeal" in (source, subject.kind)):
        return new._replace(meme=subject.meme, source=source, scope="post")
    return new._replace(source=source)


def label_with_the_key(connection: Connection, new: NewLabel) -> Row[Any] | None:
    """Returns the label that an earlier try of the same request has stored."""
    if new.idempotency_key is None:
        return None
    first = connection.execute(select(labels).where(labels.c.idempotency_key == new.idempotency_key)).first()
    if first and (first.hateful, first.verdict, first.lookup) != (new.hateful, new.verdict, new.meme.lookup):
        raise BadInputError("That `idempotency_key` was sent with another label. Use a new key for each label.")
    return first


def repeated_label(connection: Connection, new: NewLabel, given: Sequence[Label]) -> int | None:
    """Returns the id of the meme's latest label if the new one is the same in every way, as after a double click."""
    latest = given[-1] if given else None
    if latest is None or latest.undone_at:
        return None
    said = latest.hateful, latest.who, latest.source, latest.scope, latest.reason, latest.id
    if said != (new.hateful, new.who, new.source, new.scope, new.reason, new.verdict):
        return None
    bearer = connection.scalar(select(labels.c.meme).where(labels.c.id == latest.label_id))
    return latest.label_id if bearer == new.meme.key else None


def close_questions(
    connection: Connection, label_id: int, given: Sequence[Label], waiting: Sequence[Row[Any]]
) -> list[Row[Any]]:
    """Closes the meme's waiting questions that the label settles, and returns them. It is one of the meme's `given`."""
    [label] = [each for each in given if each.label_id == label_id]
    earlier = [each for each in given if each is not label]
    if settled := [row for row in waiting if _settles(label, earlier, row)]:
        connection.execute(_CLOSE.values(label=label_id), [{"review": row.id} for row in settled])
        owe_events_for(connection, label_id)
    return settled


def _settles(label: Label, earlier: Sequence[Label], row: Row[Any]) -> bool:
    if row.kind == "audit" and row.asked_at is None:
        return False  # it counts only if the audit draws it: what people happen to label is no random sample
    own_post = is_on_the_post(label, row.verdict, row.ref)
    if row.kind != "appeal":
        return own_post or label.scope == "meme"
    if not is_final(label):
        return False
    return own_post or (label.scope == "meme" and may_hear_the_appeal(label.who, earlier, row.verdict, row.ref))


def _repeats_an_appeals_answer(new: NewLabel, label: Label) -> bool:
    said = label.id, label.who, label.hateful, label.reason, label.source, label.scope
    return new.source == "moderator" and said == (new.verdict, new.who, new.hateful, new.reason, "appeal", "post")
