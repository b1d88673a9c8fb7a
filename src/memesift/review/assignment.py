"""Hands review tasks to reviewers, and reports on the queue and the audit."""

import random
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import product
from typing import Any, TypeVar

import numpy as np
from sqlalchemy import Connection, Engine, Row, Select, select

from memesift.matching.label_rules import same_meme
from memesift.review.backlog import count_waiting, totals
from memesift.review.judged_order import in_turns
from memesift.review.overrides import appealed_labels, findings_on, labels_on
from memesift.review.precedence import label_for_post, may_hear_the_appeal
from memesift.review.quality.blinding import blind_question, is_blind
from memesift.review.quality.tasks import open_to
from memesift.review.states import TaskAction
from memesift.review.subject import Subject
from memesift.review.tasks import move
from memesift.schema.errors import TaskTakenError, UnknownPolicyError
from memesift.schema.label import ANONYMOUS
from memesift.schema.meme import Meme
from memesift.schema.policy import ALL, HATE, Policy, in_order
from memesift.schema.review import CHECKING_KINDS, Audit, Backlog, CheckingKind, Question, QueueCounts, TaskKind
from memesift.schema.words import words_of
from memesift.stats.review_sampling import audited, order_of_kinds
from memesift.store import review_tasks
from memesift.store.concurrent_writes import require_exclusive, try_lock, write_in_turn
from memesift.store.memes import Memes, meme_of
from memesift.store.policies import all_policies, get_policy
from memesift.store.policy_verdicts import given_decisions
from memesift.store.quarantine_copies import HiddenPictures
from memesift.store.review_tasks import ASSIGNED_FOR, COMPLAINTS, OPEN, TASKS, assigned, in_queue, open_about
from memesift.store.tables import memes, reviews, skips, verdicts

T = TypeVar("T")

_SKIPPED_FOR = timedelta(hours=12)
_AUDIT_WINDOW = timedelta(days=30)
_RECENT = 200  # the latest tasks handed out, over which each kind gets its share
_LOOKED_AT = 10, 1000  # tasks of one kind that are tried. One of the first ten is nearly always free
_ASKED_IF_LABELLED = "report", "raid", *CHECKING_KINDS


class ReviewQueue:
    def __init__(self, engine: Engine, memes: Memes, checked_share: float) -> None:
        self._engine = engine
        self._checked_share = checked_share
        self._memes = memes

    def ask(self, who: str, language: str | None = None, policies: Sequence[str] = (HATE,)) -> Question | None:
        """Assigns the next task under these policies, urgent ones first.

        Nobody else gets its meme or a copy of it until it is answered or abandoned.
        """
        return self._in_turn(partial(self._ask, who, language, policies))

    def hold(self, review: str, who: str) -> Question:
        """Extends an assignment, or assigns the task again after an undo or a skip."""
        if question := self._in_turn(partial(self._hold, review, who)):
            return question
        raise TaskTakenError("This question has been answered, has expired, or is with another moderator.")

    def release(self, review: str, who: str, *, skip: bool) -> None:
        """Returns a task to the queue. After a `skip`, this reviewer is not given its meme for twelve hours."""

        def unassign(connection: Connection) -> None:
            task = connection.execute(TASKS.where(reviews.c.id == review, reviews.c.asked_of == who)).first()
            if task and _lock(connection, task):
                move(connection, TaskAction.UNASSIGN, [task])
                if skip:
                    review_tasks.add_skip(connection, who, task.meme, datetime.now(UTC) + _SKIPPED_FOR)

        self._in_turn(unassign)

    def waiting(
        self, who: str = ANONYMOUS, language: str | None = None, policies: Sequence[str] = (HATE,)
    ) -> QueueCounts:
        with self._engine.connect() as connection:
            wanted = [each.name for each in _named(connection, policies)]
            return totals(count_waiting(connection, who), wanted, language and language.lower())

    def backlog(self) -> dict[str, dict[TaskKind, Backlog]]:
        """Returns what waits under each policy that is enabled or has a task."""
        with self._engine.connect() as connection:
            counts = count_waiting(connection, ANONYMOUS)
            enabled = (name for name, policy in all_policies(connection).items() if policy.enabled)
        return {
            name: totals(counts, [name]).waiting for name in in_order({*enabled, *(each.policy for each in counts)})
        }

    def audit(self, policy: str = HATE) -> Audit:
        """Estimates precision and recall from the answered audits, by their current labels, so corrections count."""
        recent = reviews.c.kind == "audit", reviews.c.created_at > datetime.now(UTC) - _AUDIT_WINDOW
        answered = TASKS.add_columns(verdicts.c.policies).where(reviews.c.policy == policy, *recent, ~OPEN)
        with self._engine.connect() as connection:
            rows = connection.execute(answered).all()
            given = labels_on(connection, [self._memes.from_row(row) for row in rows])
        answers = [
            (row.chance, given_decisions(row.policies)[policy] != "allow", label.violates)
            for row, its in zip(rows, given, strict=True)
            if (label := label_for_post(its[policy], row.verdict, row.ref))
        ]
        chances, flagged, violates = np.array(answers).reshape(-1, 3).T
        return audited(chances, flagged.astype(bool), violates.astype(bool))

    def _in_turn(self, work: Callable[[Connection], T]) -> T:
        """Reviewers take turns with each other, and recording goes on beside them."""
        return write_in_turn(self._engine, "review queue", work)

    def _ask(self, who: str, language: str | None, policies: Sequence[str], connection: Connection) -> Question | None:
        now, wanted = datetime.now(UTC), _named(connection, policies)
        recent = select(reviews.c.kind).where(reviews.c.asked_of.is_not(None)).order_by(reviews.c.asked_at.desc())
        skipped = select(memes).join(skips).where(skips.c.who == who, skips.c.until > now)
        excluded = [self._memes.from_row(row) for of in (assigned(now), skipped) for row in connection.execute(of)]
        waiting = TASKS.where(reviews.c.meme.not_in([meme.key for meme in excluded]))
        if language:
            waiting = waiting.where(reviews.c.language == language.lower())
        in_quarantine = HiddenPictures(connection)
        kinds = order_of_kinds(connection.scalars(recent.limit(_RECENT)).all())
        for kind, names in _order(_with_checks(kinds, self._checked_share), wanted):
            query = waiting.where(reviews.c.kind == kind, reviews.c.policy.in_(names))
            query = query.where(open_to(who, now) if kind in CHECKING_KINDS else in_queue(now))
            for row in _first_rows(connection, in_turns(connection, query, kind)):
                meme = self._memes.from_row(row)
                is_free = not (in_quarantine.matches(meme) or any(same_meme(meme, other) for other in excluded))
                if is_free and (question := _offer(connection, row, meme, who, now)):
                    return self._as_shown(question, row, who)
        return None

    def _hold(self, review: str, who: str, connection: Connection) -> Question | None:
        now = datetime.now(UTC)
        may_hold = reviews.c.kind.not_in(CHECKING_KINDS) | open_to(who, now)
        if row := connection.execute(TASKS.where(reviews.c.id == review, OPEN, may_hold)).first():
            meme, others = self._memes.from_row(row), assigned(now).where(reviews.c.asked_of != who)
            is_taken = any(same_meme(meme, meme_of(other)) for other in connection.execute(others).all())
            is_free = not (is_taken or HiddenPictures(connection).matches(meme))
            if is_free and (question := _offer(connection, row, meme, who, now)):
                review_tasks.delete_skips(connection, [row.meme], who)
                return self._as_shown(question, row, who)
        return None

    def _as_shown(self, question: Question, task: Row[Any], who: str) -> Question:
        return blind_question(question) if is_blind(task, who, self._checked_share) else question


def _named(connection: Connection, names: Sequence[str]) -> list[Policy]:
    """Returns the policies with these names, or every policy if one of the names is `all`."""
    known = all_policies(connection)
    if unknown := [name for name in names if name not in (ALL, *known)]:
        raise UnknownPolicyError(unknown[0], known)
    return [policy for name, policy in known.items() if name in names or ALL in names]


def _first_rows(connection: Connection, queries: Sequence[Select[Any]]) -> Iterator[Row[Any]]:
    for query, most in product(queries, _LOOKED_AT):
        yield from connection.execute(query.limit(most)).all()


def _with_checks(kinds: list[TaskKind], share: float) -> list[TaskKind | CheckingKind]:
    """Puts the kinds that check a label after appeals and raids by chance, and otherwise just before a file's memes.

    An answer brings two such tasks, each with the chance `share`, so they are asked a little faster than they come.
    """
    place = kinds.index("raid") + 1 if random.random() < 2 * share else kinds.index("file")
    return [*kinds[:place], *random.sample(CHECKING_KINDS, len(CHECKING_KINDS)), *kinds[place:]]


def _order(kinds: Sequence[str], policies: Sequence[Policy]) -> list[tuple[str, list[str]]]:
    """Returns the groups of tasks in the order in which they are tried. Urgent flags and reports come before all."""
    urgent = [each.name for each in policies if each.is_urgent]
    first = [(kind, urgent) for kind in kinds if urgent and kind in ("raid", "flagged", "report")]
    return first + [(kind, [each.name for each in policies]) for kind in kinds]


def _lock(connection: Connection, task: Row[Any]) -> bool:
    """Keeps batches from changing a task. Returns False if one has dropped it since it was read."""
    if not try_lock(connection, [review_tasks.lock_name(task.lookup)]):
        require_exclusive(connection)
    return bool(review_tasks.find_by(connection, reviews.c.id, [task.id]))


def _offer(connection: Connection, row: Row[Any], meme: Meme, who: str, now: datetime) -> Question | None:
    """Assigns a task to a reviewer, unless they may not decide it. A task that a label already answers is closed."""
    if not _lock(connection, row):
        return None
    given, policy = labels_on(connection, [meme])[0][row.policy], get_policy(connection, row.policy)
    if not (policy.enabled or row.kind in COMPLAINTS):  # an undo has reopened it
        move(connection, TaskAction.CANCEL, [row])
        return None
    if row.kind == "appeal":
        if not may_hear_the_appeal(who, appealed_labels(connection, meme, row.policy, given), row.verdict, row.ref):
            return None
    elif row.kind not in _ASKED_IF_LABELLED and (label := label_for_post(given, row.verdict, row.ref)):
        move(connection, TaskAction.ANSWER, [row], label=label.label_id, asked_at=now)
        return None
    if not move(connection, TaskAction.ASSIGN, [row], asked_at=now, asked_of=who, held_until=now + ASSIGNED_FOR):
        return None
    [alike] = open_about(connection, [meme], COMPLAINTS)
    shown = Subject(meme, row.verdict, row.ref, row.kind, policy=row.policy).reports_among(alike, now)
    findings = [each for each in findings_on(connection, [meme.key])[meme.key] if each.policy == row.policy]
    return Question(
        review=row.id,
        kind="audit" if row.kind in CHECKING_KINDS else row.kind,
        policy=row.policy,
        **policy.model_dump(include={"revision", "rule", "priority", "action"}),
        id=row.verdict,
        ref=row.ref,
        **dict(shown),
        meme=meme.key,
        **words_of(meme),
        language=row.language,
        has_picture=meme.picture is not None,
        context=list(dict.fromkeys(each.context for each in shown.reports if each.context)),
        yours_until=now + ASSIGNED_FOR,
        resembles_label=next((each.label.label_id for each in findings if each.label), None),
        hash_list=next((each.hash_list for each in findings if each.hash_list), None),
        raid=row.cluster if row.kind == "raid" else None,
    )
