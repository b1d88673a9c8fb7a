"""Hands out the queue's questions, and says how the queue and the audit stand."""

from datetime import UTC, datetime, timedelta
from itertools import chain
from typing import Any

import numpy as np
from sqlalchemy import Connection, Engine, Row, delete, insert, select, update

from memesift.matching.label_rules import same_meme
from memesift.review.backlog import count_waiting
from memesift.review.overrides import labels_on, quarantined
from memesift.review.precedence import for_the_post, may_hear_the_appeal
from memesift.schema.errors import TakenError
from memesift.schema.label import ANONYMOUS
from memesift.schema.meme import Meme
from memesift.schema.review import Audit, Backlog, Kind, Question, Waiting
from memesift.schema.words import words_of
from memesift.stats.review_sampling import audited, order_of_kinds
from memesift.store.database import writing
from memesift.store.memes import Memes
from memesift.store.review_tasks import COMPLAINTS, OPEN, REVIEWS, UNANSWERED, Subject, open_about, reports_shown, waits
from memesift.store.tables import memes, reviews, skips, verdicts

_HELD_FOR = timedelta(minutes=10)
_SKIPPED_FOR = timedelta(hours=12)
_AUDIT_WINDOW = timedelta(days=30)
_RECENT = 200  # questions, over which the kinds' shares are kept
_LOOKED_AT = 10, 1000  # of a kind, for one question. The first few nearly always do
_MOST_PRESSING = reviews.c.priority.desc(), reviews.c.created_at.desc()


class Questions:
    def __init__(self, engine: Engine, memes: Memes) -> None:
        self._engine = engine
        self._memes = memes

    def ask(self, who: str, language: str | None = None) -> Question | None:
        """Nobody else gets this meme or a copy of it until it is answered or abandoned."""
        now = datetime.now(UTC)
        recent = select(reviews.c.kind).where(reviews.c.asked_of.is_not(None)).order_by(reviews.c.asked_at.desc())
        with writing(self._engine) as connection:
            skipped = select(memes).join(skips).where(skips.c.who == who, skips.c.until > now)
            passed = [self._memes.from_row(row) for of in (_in_hand(now), skipped) for row in connection.execute(of)]
            waiting = REVIEWS.where(waits(now), reviews.c.meme.not_in([meme.key for meme in passed]))
            if language:
                waiting = waiting.where(reviews.c.language == language.lower())
            barred = quarantined(connection)
            for kind in order_of_kinds(connection.scalars(recent.limit(_RECENT)).all()):
                query = waiting.where(reviews.c.kind == kind).order_by(*_MOST_PRESSING)
                for row in chain.from_iterable(connection.execute(query.limit(most)).all() for most in _LOOKED_AT):
                    meme = self._memes.from_row(row)
                    is_free = not (barred.show(meme) or any(same_meme(meme, other) for other in passed))
                    if is_free and (question := _offer(connection, row, meme, who, now)):
                        return question
        return None

    def hold(self, review: str, who: str) -> Question:
        """Keeps a question for longer, or takes it back after an undo or a skip."""
        now = datetime.now(UTC)
        with writing(self._engine) as connection:
            if row := connection.execute(REVIEWS.where(reviews.c.id == review, OPEN)).first():
                meme, others = self._memes.from_row(row), _in_hand(now).where(reviews.c.asked_of != who)
                is_taken = any(
                    same_meme(meme, self._memes.from_row(other)) for other in connection.execute(others).all()
                )
                is_free = not (is_taken or quarantined(connection).show(meme))
                if is_free and (question := _offer(connection, row, meme, who, now)):
                    connection.execute(delete(skips).where(skips.c.who == who, skips.c.meme == row.meme))
                    return question
        raise TakenError("This question has been answered, has expired, or is with another moderator.")

    def release(self, review: str, who: str, *, skip: bool) -> None:
        """Others can have it at once. After a `skip`, this reviewer is not asked it again today."""
        now = datetime.now(UTC)
        with writing(self._engine) as connection:
            theirs = update(reviews).where(reviews.c.id == review, reviews.c.asked_of == who)
            if (meme := connection.scalar(theirs.values(held_until=None).returning(reviews.c.meme))) and skip:
                same = (skips.c.who == who) & (skips.c.meme == meme)
                connection.execute(delete(skips).where(same | (skips.c.until < now)))
                connection.execute(insert(skips).values(who=who, meme=meme, until=now + _SKIPPED_FOR))

    def waiting(self, who: str = ANONYMOUS, language: str | None = None) -> Waiting:
        with self._engine.connect() as connection:
            return count_waiting(connection, who, language and language.lower())

    def backlog(self) -> dict[Kind, Backlog]:
        return self.waiting().waiting

    def audit(self) -> Audit:
        """By the labels that stand now, so a correction or an appeal counts."""
        with self._engine.connect() as connection:
            rows = connection.execute(_audits().add_columns(verdicts.c.decision).where(~OPEN)).all()
            given = labels_on(connection, [self._memes.from_row(row) for row in rows])
        answers = [
            (row.chance, row.decision != "allow", label.hateful)
            for row, its in zip(rows, given, strict=True)
            if (label := for_the_post(its, row.verdict, row.ref))
        ]
        chances, flagged, hateful = np.array(answers).reshape(-1, 3).T
        return audited(chances, flagged.astype(bool), hateful.astype(bool))


def _offer(connection: Connection, row: Row[Any], meme: Meme, who: str, now: datetime) -> Question | None:
    asked, [given] = update(reviews).where(reviews.c.id == row.id).values(asked_at=now), labels_on(connection, [meme])
    if row.kind == "appeal":
        if not may_hear_the_appeal(who, given, row.verdict, row.ref):
            return None
    elif row.kind != "report" and (label := for_the_post(given, row.verdict, row.ref)):
        connection.execute(asked.values(label=label.label_id))
        return None
    connection.execute(asked.values(asked_of=who, held_until=now + _HELD_FOR))
    [alike] = open_about(connection, [meme], COMPLAINTS)
    shown = reports_shown(alike, Subject(meme, row.verdict, row.ref, row.kind), now)
    return Question(
        review=row.id,
        kind=row.kind,
        id=row.verdict,
        ref=row.ref,
        **dict(shown),
        meme=meme.key,
        **words_of(meme),
        language=row.language,
        has_picture=meme.picture is not None,
        context=list(dict.fromkeys(each.context for each in shown.reports if each.context)),
        yours_until=now + _HELD_FOR,
    )


def _in_hand(now: datetime) -> Any:
    return REVIEWS.where(reviews.c.asked_at >= now - _HELD_FOR, reviews.c.held_until > now, UNANSWERED)


def _audits() -> Any:
    return REVIEWS.where(reviews.c.kind == "audit", reviews.c.created_at > datetime.now(UTC) - _AUDIT_WINDOW)
