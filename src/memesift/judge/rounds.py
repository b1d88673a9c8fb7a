"""Does the judge's work in rounds: it claims a meme, asks about it with no lock held, and stores the outcome."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import chain, islice
from typing import NamedTuple

from sqlalchemy import Connection, Engine, select

from memesift.judge.pacing import allowance, pause_after
from memesift.judge.protocol import Judge, JudgeError
from memesift.judge.selection import SPARE, Selection
from memesift.judge.settling import Settling
from memesift.schema.errors import HomeError, MemesiftError, NotFoundError
from memesift.schema.judgement import Answer
from memesift.schema.meme import Meme
from memesift.schema.policy import Policy
from memesift.store import judge_status, judgements, tables
from memesift.store.database import writing
from memesift.store.hash_lists import lists_with
from memesift.store.judge_status import JudgeStatus
from memesift.store.judgements import Case
from memesift.store.memes import Memes
from memesift.store.policies import all_policies
from memesift.store.quarantine_copies import HiddenPictures

log = logging.getLogger(__name__)

MAX_ATTEMPTS = 3
LEASE = timedelta(seconds=30)
"""How long a claim outlives the process that made it. A living process renews it."""

_RETRY_DELAY = timedelta(minutes=1)  # after nonsense
_POSTPONED_FOR = timedelta(hours=1)  # if the picture is in quarantine or cannot be read
_PAUSES_SAT_OUT = 4  # by a meme whose request failed. It may be the cause, so other memes try the server first


class Asked(NamedTuple):
    """One request to the judge. It has no answer if it failed."""

    case: Case
    answer: Answer | None


class Judging:
    def __init__(self, engine: Engine, memes: Memes, per_day: int, settling: Settling) -> None:
        self._engine = engine
        self._memes = memes
        self._per_day = per_day
        self._settling = settling

    def run_round(self, judge: Judge, most: int = 8) -> list[Asked]:
        """Asks about up to `most` memes, as far as the budget and the backoff allow. Replicas may run it at once."""
        asked = [each for case in self._choose(judge.model, most) if (each := self._ask(judge, case))]
        self._settling.act(judge.model, partial(self._ask_aside, judge))
        return asked

    def status(self) -> JudgeStatus:
        with self._engine.connect() as connection:
            return judge_status.read(connection, datetime.now(UTC))

    def _ask_aside(self, judge: Judge, policy: Policy, meme: Meme) -> Answer | None:
        """Asks a question whose answer is not stored. Returns None during a backoff, or if the day's budget is spent.

        It is not paced, or the questions of the round would leave it nothing.
        """
        if not self._has_any_left(self.status()):
            return None
        if not self._may_be_sent(meme):
            raise NotFoundError("This meme may not be sent to the judge.")
        with writing(self._engine) as connection:
            if not self._has_any_left(status := judge_status.read(connection, datetime.now(UTC))):
                return None
            judge_status.save(connection, status._replace(spent=status.spent + 1))
        try:
            answer = judge.ask(policy, meme)
        except JudgeError as error:
            with writing(self._engine) as connection:
                status = judge_status.read(connection, now := datetime.now(UTC))
                judge_status.save(connection, _failed(status, error, now + pause_after(error, status.failures + 1)))
            log.warning("%s", error)
            raise
        if self.status().failures:
            with writing(self._engine) as connection:
                _end_failures(connection)
        return answer

    def _has_any_left(self, status: JudgeStatus) -> bool:
        return not status.is_paused(datetime.now(UTC)) and status.spent < self._per_day

    def _choose(self, model: str, most: int) -> list[Case]:
        """Takes no write lock, so that polling costs the recording of verdicts nothing."""
        now = datetime.now(UTC)
        with self._engine.connect() as connection:
            status = judge_status.read(connection, now)
            policies = {name: each for name, each in all_policies(connection).items() if each.enabled}
            if not (policies and self._may_ask(status, now, is_awaited=True)):
                return []
            selection = Selection(connection, model, list(policies.values()), most, now)
            spare = selection.spare() if self._may_ask(status, now, is_awaited=False) else ()
            cases = (
                Case(model, policies[row.policy], self._memes.from_row(row), purpose)
                for purpose, row in chain(selection.awaited(), spare)
            )
            return list(islice(_each_once(cases), most))

    def _may_ask(self, status: JudgeStatus, now: datetime, *, is_awaited: bool) -> bool:
        return not status.is_paused(now) and status.spent < allowance(self._per_day, now, is_awaited=is_awaited)

    def _ask(self, judge: Judge, case: Case) -> Asked | None:
        if not (attempt := self._claim(case, self._may_be_sent(case.meme))):
            return None
        try:
            with self._renewing(case):
                answer = judge.ask(case.policy, case.meme)
        except JudgeError as error:
            self._save_failure(case, attempt, error)
            return Asked(case, None)
        except MemesiftError:  # the picture has just been quarantined or deleted, or its file is damaged
            with writing(self._engine) as connection:
                judgements.save_failure(connection, case, attempt, datetime.now(UTC) + _POSTPONED_FOR)
                judge_status.save(connection, _refunded(judge_status.read(connection, datetime.now(UTC))))
            return None
        self._save_answer(case, answer)
        return Asked(case, answer)

    def _may_be_sent(self, meme: Meme) -> bool:
        with self._engine.connect() as connection:
            is_barred = lists_with(connection, [meme.key]) or HiddenPictures(connection).matches(meme)
        return not is_barred and self._memes.has_picture_stored(meme)

    def _claim(self, case: Case, may_be_sent: bool) -> int | None:
        """Takes a meme and one request of the budget. Returns the attempt's number, or None if it is not to be made."""
        with writing(self._engine) as connection:
            now = datetime.now(UTC)
            if not _stored(connection, case.meme):
                return None
            known = judgements.furthest_along(connection, case)
            attempts: int = known.attempts if known else 0
            if known and (known.due_at is None or known.due_at > now):
                if known.meme != case.meme.key:
                    judgements.share(connection, case, known)
                    _erase_reason_if_hidden(connection, case.meme)
            elif not may_be_sent or attempts >= MAX_ATTEMPTS:
                judgements.postpone(connection, case, attempts, now + _POSTPONED_FOR)
            elif self._may_ask(status := judge_status.read(connection, now), now, is_awaited=case.purpose not in SPARE):
                judgements.claim(connection, case, attempts + 1, now, until=now + LEASE)
                judge_status.save(connection, status._replace(spent=status.spent + 1))
                return attempts + 1
        return None

    @contextmanager
    def _renewing(self, case: Case) -> Iterator[None]:
        def renew() -> None:
            while not done.wait(LEASE.total_seconds() / 3):
                with suppress(HomeError), writing(self._engine) as connection:
                    judgements.renew(connection, case, datetime.now(UTC) + LEASE)

        done = threading.Event()
        threading.Thread(target=renew, name="judge-lease", daemon=True).start()
        try:
            yield
        finally:
            done.set()

    def _save_answer(self, case: Case, answer: Answer) -> None:
        with writing(self._engine) as connection:
            if judgements.save_answer(connection, case, answer, datetime.now(UTC)):
                _erase_reason_if_hidden(connection, case.meme)
            _end_failures(connection)

    def _save_failure(self, case: Case, attempt: int, error: JudgeError) -> None:
        """Backs off. An outage costs no budget, and only its first failure counts against a meme."""
        with writing(self._engine) as connection:
            status = judge_status.read(connection, now := datetime.now(UTC))
            pause = pause_after(error, status.failures + 1)
            is_blamed = error.fault == "nonsense" or (error.fault != "rate_limited" and not status.failures)
            attempts = attempt if is_blamed else attempt - 1
            delay = _RETRY_DELAY if error.fault == "nonsense" else _PAUSES_SAT_OUT * pause
            retry_at = now + (pause if error.fault == "rate_limited" else delay)
            judgements.save_failure(connection, case, attempts, retry_at if attempts < MAX_ATTEMPTS else None)
            judge_status.save(connection, _failed(status, error, now + pause))
        log.warning("%s", error)


def _each_once(cases: Iterator[Case]) -> Iterator[Case]:
    seen = set()
    for case in cases:
        if (key := (case.meme.key, case.policy.name)) not in seen:
            seen.add(key)
            yield case


def _failed(status: JudgeStatus, error: JudgeError, resume_at: datetime) -> JudgeStatus:
    status = _refunded(status) if error.fault in ("down", "rate_limited") else status
    until = max(resume_at, status.paused_until or resume_at)
    return status._replace(failures=status.failures + 1, problem=str(error), paused_until=until)


def _end_failures(connection: Connection) -> None:
    if (status := judge_status.read(connection, datetime.now(UTC))).failures:
        judge_status.save(connection, status._replace(failures=0, problem=None))


def _refunded(status: JudgeStatus) -> JudgeStatus:
    return status._replace(spent=max(status.spent - 1, 0))


def _stored(connection: Connection, meme: Meme) -> bool:
    return connection.scalar(select(tables.memes.c.key).where(tables.memes.c.key == meme.key)) is not None


def _erase_reason_if_hidden(connection: Connection, meme: Meme) -> None:
    """A quarantine or upkeep may have dealt with the meme while its reason was on its way."""
    kept_for = connection.scalar(select(tables.memes.c.kept_for).where(tables.memes.c.key == meme.key))
    if (meme.picture and kept_for is None) or HiddenPictures(connection).matches(meme):
        judgements.erase_reasons(connection, [meme.key])
