"""What waits for people: how it joins the queue, and how labels answer it."""

import time
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta
from itertools import compress
from typing import Any, NamedTuple

from sqlalchemy import Connection, Engine, Row, bindparam, delete, select, update

from memesift.decisions.labels import for_the_meme, for_the_post, is_final, is_on_the_post, may_hear_the_appeal
from memesift.schema.errors import NotFoundError, QuarantinedError, SameModeratorError
from memesift.schema.label import Label
from memesift.schema.meme import Meme
from memesift.schema.review import Kind, ReviewReceipt, ReviewRequest
from memesift.store.database import PAUSE, writing
from memesift.store.events import Events
from memesift.store.labels import NewLabel, add_labels
from memesift.store.memes import Memes, add_memes, keep
from memesift.store.queue import OPEN, REVIEWS, enqueue, open_about
from memesift.store.rulings import labels_on, quarantined
from memesift.store.tables import reviews, verdicts
from memesift.store.verdicts import Post

_AT_ONCE = 200  # rows in a transaction, as verdicts wait for it to end
_NEW_PRIORITY = bindparam("score", type_=reviews.c.priority.type) * reviews.c.copies
_RESCORE = update(reviews).where(reviews.c.id == bindparam("review")).values(priority=_NEW_PRIORITY)


class Subject(NamedTuple):
    """What a label or a question is about."""

    meme: Meme
    verdict: str | None
    ref: str | None
    kind: Kind | None = None
    """Of the question, if it was one."""


class Reviews:
    def __init__(self, engine: Engine, memes: Memes, events: Events, keep_days: float) -> None:
        self._engine = engine
        self._memes = memes
        self._events = events
        self._keep = timedelta(days=keep_days)

    def subject(self, review: str) -> Subject:
        with self._engine.connect() as connection:
            row = connection.execute(REVIEWS.where(reviews.c.id == review)).first()
        if row is None:
            raise NotFoundError("No review has that id. It may have expired.")
        return Subject(self._memes.from_row(row), row.verdict, row.ref, row.kind)

    def request(self, request: ReviewRequest, post: Post, shown: Meme) -> ReviewReceipt:
        """`shown` is the post's meme, or the copy of it whose picture came with the request."""
        with self._memes.writing_about(shown) as connection:
            _check_still_here(connection, post.verdict.id)
            if quarantined(connection).show(post.meme):
                return ReviewReceipt(status="quarantined")
            label = for_the_post(labels_on(connection, [post.meme])[0], post.verdict.id, post.verdict.ref)
            if label and request.kind == "report":
                return ReviewReceipt(status="already_labelled", label=label)
            if not self._memes.is_whole(self._memes.put_picture(shown, request.image)):
                return ReviewReceipt(status="picture_needed")
            add_memes(connection, [shown])
            keep(connection, shown, "report")
            same = OPEN & (reviews.c.verdict == post.verdict.id) & (reviews.c.kind == request.kind)
            review = connection.scalar(select(reviews.c.id).where(same, reviews.c.context == request.context))
            columns = {"priority": -datetime.now(UTC).timestamp(), "context": request.context}
            review = review or enqueue(connection, request.kind, shown, post.verdict.id, **columns)
        return ReviewReceipt(status="queued", review=review)

    def answer(self, new: NewLabel, subject: Subject, image: bytes | None) -> tuple[int, Meme]:
        """Adds a label, and closes what it settles. Returns its id, and the meme or the kept copy that bears it."""
        with self._memes.writing_about(new.meme) as connection:
            _check_still_here(connection, new.verdict)
            if quarantined(connection).show(new.meme):
                raise QuarantinedError
            [waiting], [given] = open_about(connection, [new.meme]), labels_on(connection, [new.meme])
            appealed = any(row.kind == "appeal" and _same_post(row, subject) for row in waiting)
            # An answer to another question was given without seeing the appeal.
            if appealed and new.source != "admin" and subject.kind in (None, "appeal"):
                if not may_hear_the_appeal(new.who, given, subject.verdict, subject.ref):
                    raise SameModeratorError("This post is under appeal, which a different moderator must decide.")
                new = new._replace(source="appeal")
            whole = None
            if new.scope == "meme":
                copies = [self._memes.put_picture(new.meme, image), *map(self._memes.from_row, waiting)]
                whole = next(filter(self._memes.is_whole, copies), None)
                new = new._replace(meme=whole or new.meme)
            [label_id] = self._add(connection, [new], [whole is not None])
        return label_id, new.meme

    def answer_many(self, new: Sequence[NewLabel]) -> None:
        """All or none."""
        whole = self._memes.are_whole(each.meme for each in new)  # before the lock, as a bucket takes its time
        with writing(self._engine) as connection:
            self._add(connection, new, whole)

    def ask_about(self, meme: Meme, image: bytes | None, language: str | None = None) -> bool:
        """Queues a file's meme, unless it or a copy is labelled, waiting or in quarantine."""
        with self._memes.writing_about(meme) as connection:
            [given], [waiting] = labels_on(connection, [meme]), open_about(connection, [meme], ["file"])
            if for_the_meme(given) or waiting or quarantined(connection).show(meme):
                return False
            add_memes(connection, [self._memes.put_picture(meme, image)])
            keep(connection, meme, "report")
            enqueue(connection, "file", meme, None, priority=-datetime.now(UTC).timestamp(), language=language)
        return True

    def propose(self, kind: Kind, chosen: Sequence[Meme]) -> None:
        """Replaces the questions of this kind that nobody has been asked. The first is the most pressing."""
        with writing(self._engine) as connection:
            connection.execute(delete(reviews).where(OPEN, reviews.c.kind == kind, reviews.c.asked_at.is_(None)))
            for place, meme in enumerate(chosen):
                latest = select(verdicts.c.id).where(verdicts.c.meme == meme.key).order_by(verdicts.c.created_at.desc())
                verdict, expiry = connection.scalar(latest.limit(1)), datetime.now(UTC) + self._keep
                enqueue(connection, kind, meme, verdict, priority=-place, expires_at=expiry)

    def rescore(self, scores: Mapping[str, float]) -> None:
        """Orders the flagged memes by a newer model's scores, which are given by the meme's key."""
        with self._engine.connect() as connection:
            waiting = connection.execute(select(*reviews.c["id", "meme"]).where(OPEN, reviews.c.kind == "flagged"))
            rows = [{"review": review, "score": scores[meme]} for review, meme in waiting if meme in scores]
        for start in range(0, len(rows), _AT_ONCE):
            with writing(self._engine) as connection:
                connection.execute(_RESCORE, rows[start : start + _AT_ONCE])
            time.sleep(PAUSE)

    def _add(self, connection: Connection, new: Sequence[NewLabel], whole: Sequence[bool]) -> list[int]:
        kept = [each.meme for each in compress(new, whole) if each.scope == "meme"]
        labelled = [each.meme for each in new]
        with self._events.announcing(connection, "review.labelled", labelled):
            ids = add_labels(connection, new, kept)
            for label_id, meme, waiting in zip(ids, labelled, open_about(connection, labelled), strict=True):
                if waiting:
                    _close(connection, label_id, meme, waiting)
        return ids


def _check_still_here(connection: Connection, verdict: str | None) -> None:
    if verdict and not connection.scalar(select(verdicts.c.id).where(verdicts.c.id == verdict)):
        raise NotFoundError("That verdict has just been erased.")


def _close(connection: Connection, label_id: int, meme: Meme, waiting: Sequence[Row[Any]]) -> None:
    [given] = labels_on(connection, [meme])
    [label] = [each for each in given if each.label_id == label_id]
    earlier = [each for each in given if each is not label]
    for row in (row for row in waiting if _settles(label, earlier, row)):
        connection.execute(update(reviews).where(reviews.c.id == row.id).values(label=label_id))


def _settles(label: Label, earlier: Sequence[Label], row: Row[Any]) -> bool:
    if row.kind == "audit" and row.asked_at is None:
        return False  # it counts only if the audit draws it: what people happen to label is no random sample
    own_post = is_on_the_post(label, row.verdict, row.ref)
    if row.kind != "appeal":
        return own_post or label.scope == "meme"
    spreads = label.scope == "meme" and may_hear_the_appeal(label.who, earlier, row.verdict, row.ref)
    return is_final(label) and (own_post or spreads)


def _same_post(row: Row[Any], subject: Subject) -> bool:
    return bool(row.verdict == subject.verdict or (subject.ref and row.ref == subject.ref))
