"""What waits for people: how it joins the queue, and how labels answer it."""

import time
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta
from itertools import chain, compress

from sqlalchemy import Connection, Engine, bindparam, delete, exists, select, update

from memesift.review.announcements import Events
from memesift.review.answers import (
    Answered,
    close_questions,
    has_had_its_appeal,
    label_with_the_key,
    repeated_label,
    with_appeal_rules,
)
from memesift.review.labels import NewLabel, add_labels
from memesift.review.overrides import labels_on, quarantined
from memesift.review.precedence import for_the_post
from memesift.review.sweeps import Sweeps, schedule_sweep
from memesift.schema.errors import NotFoundError, QuarantinedError
from memesift.schema.meme import Meme
from memesift.schema.review import Kind, ReviewReceipt, ReviewRequest
from memesift.store.database import PAUSE, in_chunks, writing
from memesift.store.meme_lookup import Reach
from memesift.store.memes import Memes, add_memes, keep, keep_for_training
from memesift.store.review_tasks import OPEN, REVIEWS, Subject, enqueue, open_about
from memesift.store.tables import memes, reviews, verdicts
from memesift.store.verdicts import Post

_AT_ONCE = 200  # rows in a transaction, as verdicts wait for it to end
_NEW_PRIORITY = bindparam("score", type_=reviews.c.priority.type) * reviews.c.copies
_MODEL_DECISION = select(verdicts.c.model_decision).where(verdicts.c.id == bindparam("id"))
_RESCORE = update(reviews).where(reviews.c.id == bindparam("review")).values(priority=_NEW_PRIORITY)


class Reviews:
    def __init__(self, engine: Engine, memes: Memes, events: Events, keep_days: float) -> None:
        self._engine = engine
        self._memes = memes
        self._events = events
        self._sweeps = Sweeps(engine, events)
        self._keep = timedelta(days=keep_days)

    def subject(self, review: str) -> Subject:
        with self._engine.connect() as connection:
            row = connection.execute(REVIEWS.where(reviews.c.id == review)).first()
        if row is None:
            raise NotFoundError("No review has that id. It may have expired.")
        return Subject(self._memes.from_row(row), row.verdict, row.ref, row.kind, row.asked_at)

    def request(self, request: ReviewRequest, post: Post, shown: Meme) -> ReviewReceipt:
        """`shown` is the post's meme, or the copy of it whose picture came with the request."""
        with self._memes.writing_about(shown) as connection:
            _check_still_here(connection, post.meme, post.verdict.id)
            if quarantined(connection).show(post.meme):
                return ReviewReceipt(status="quarantined")
            [given] = labels_on(connection, [post.meme])
            label = for_the_post(given, post.verdict.id, post.verdict.ref)
            if label and request.kind == "report":
                return ReviewReceipt(status="already_labelled", label=label)
            kind = request.kind
            if kind == "appeal":
                if has_had_its_appeal(connection, Subject(post.meme, post.verdict.id, post.verdict.ref), given):
                    return ReviewReceipt(status="already_labelled", label=label)
                if label is None and connection.scalar(_MODEL_DECISION, {"id": post.verdict.id}) == "allow":
                    kind = "report"  # there is no removal and no label to contest, so it does not go to the front
            if not self._memes.is_whole(self._memes.put_picture(shown, request.image)):
                return ReviewReceipt(status="picture_needed")
            add_memes(connection, [shown])
            keep(connection, shown, "report")
            same = OPEN & (reviews.c.verdict == post.verdict.id) & (reviews.c.kind == kind)
            review = connection.scalar(select(reviews.c.id).where(same, reviews.c.context == request.context))
            columns = {"priority": -datetime.now(UTC).timestamp(), "context": request.context}
            review = review or enqueue(connection, kind, shown, post.verdict.id, **columns)
        return ReviewReceipt(status="queued", review=review)

    def answer(self, new: NewLabel, subject: Subject, image: bytes | None, clear_meme: bool = False) -> Answered:
        """Adds a label, unless it is stored already, and closes the questions that it settles."""
        with self._memes.writing_about(new.meme) as connection:
            if first := label_with_the_key(connection, new):
                return Answered(first.id, self._memes.get(first.meme))
            _check_still_here(connection, subject.meme, new.verdict)
            if quarantined(connection).show(new.meme):
                raise QuarantinedError
            [waiting], [given] = open_about(connection, [new.meme]), labels_on(connection, [new.meme])
            new, kept = with_appeal_rules(connection, new, subject, waiting, given, clear_meme), []
            if new.scope == "meme":
                asked_about = map(self._memes.from_row, {row.meme: row for row in waiting}.values())
                copies = chain([self._memes.put_picture(new.meme, image)], asked_about)
                if whole := next(filter(self._memes.is_whole, copies), None):
                    new, kept = new._replace(meme=whole), [whole]
            if label_id := repeated_label(connection, new, given):
                keep_for_training(connection, kept)
            else:
                [label_id] = add_labels(connection, [new], kept)
            [given] = labels_on(connection, [new.meme])
            closed = close_questions(connection, label_id, given, list(filter(subject.has_seen, waiting)))
            self._events.announce(connection, _verdicts_of(connection, subject), is_undo=False, first_place=0)
            # If the meme's question was closed for one post, its other held posts need a new one.
            affects_others = new.scope == "meme" or any(row.kind == "flagged" for row in closed)
            sweep = schedule_sweep(connection, [Reach.of(new.meme)] if affects_others else [], is_undo=False)
        self._sweeps.begin(sweep)
        unseen = (row for row in waiting if subject.came_before(row))
        return Answered(label_id, new.meme, any(new.scope == "meme" or subject.is_post_of(row) for row in unseen))

    def answer_many(self, new: Sequence[NewLabel]) -> None:
        """Adds all of the labels or none."""
        labelled = [each.meme for each in new]
        reaches = [Reach.of(meme) for meme in labelled]
        kept = list(compress(labelled, self._memes.are_whole(labelled)))  # before the lock, as a bucket takes its time
        with writing(self._engine) as connection:
            ids = add_labels(connection, new, kept)
            found = zip(ids, labels_on(connection, labelled), open_about(connection, labelled), strict=True)
            for label_id, given, waiting in found:
                if waiting:
                    close_questions(connection, label_id, given, waiting)
            sweep = schedule_sweep(connection, reaches, is_undo=False)
        self._sweeps.begin(sweep)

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
        for some in in_chunks(rows, _AT_ONCE):
            with writing(self._engine) as connection:
                connection.execute(_RESCORE, some)
            time.sleep(PAUSE)


def _check_still_here(connection: Connection, meme: Meme, verdict: str | None) -> None:
    if not connection.scalar(select(exists().where(verdicts.c.id == verdict if verdict else memes.c.key == meme.key))):
        raise NotFoundError(f"That {'verdict' if verdict else 'meme'} has just been erased.")


def _verdicts_of(connection: Connection, subject: Subject) -> Sequence[str]:
    """Returns the ids of the subject's verdict and of any others with its `ref`."""
    which = verdicts.c.ref == subject.ref if subject.ref else verdicts.c.id == subject.verdict
    return connection.scalars(select(verdicts.c.id).where(which)).all()
