"""Asks the judge about the memes of a file, for a command that waits for the answers."""

import logging
import time
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta

from sqlalchemy import Connection, Engine

from memesift.judge.pacing import pause_after
from memesift.judge.protocol import Judge, JudgeError
from memesift.judge.rounds import MAX_ATTEMPTS
from memesift.schema.errors import MemesiftError
from memesift.schema.judgement import Answer
from memesift.schema.meme import Meme
from memesift.schema.policy import Policy
from memesift.store import hash_lists, judge_status, judgements
from memesift.store.database import writing
from memesift.store.judgements import Case
from memesift.store.memes import keep_for_training
from memesift.store.quarantine_copies import HiddenPictures

log = logging.getLogger(__name__)

_MAX_OUTAGES, _MAX_NONSENSE = 5, 20  # requests in a row
_RETRY_AFTER = timedelta(days=1)  # for a meme that may only have met an outage
_MAX_PAUSE = timedelta(minutes=5)
_ANSWERS_ARE_KEPT = "Its answers so far are kept, and the same command goes on from them."


class BudgetSpentError(MemesiftError):
    def __init__(self, per_day: int) -> None:
        super().__init__(
            f"The judge's {per_day:,} requests for today are spent. {_ANSWERS_ARE_KEPT} "
            "Run it after midnight in UTC, or raise judge_per_day."
        )


class JudgeGaveUpError(MemesiftError):
    def __init__(self, error: JudgeError) -> None:
        super().__init__(f"{error} {_ANSWERS_ARE_KEPT}")


def ask_each(
    engine: Engine, judge: Judge, policy: Policy, memes: Iterable[Meme], per_day: int
) -> Iterator[tuple[Meme, Answer | JudgeError]]:
    """Yields each meme with its answer, or with the error for which it was given up, and stores neither.

    It may spend all that is left of the day's budget, and passes over a picture that is in quarantine or on a hash
    list. A meme is given up if it gets nonsense, or a few other faults with a wait after each. If the next memes fail
    too, the judge itself is at fault, and an error is raised.
    """
    outages = nonsense = 0  # in a row
    for meme in memes:
        outcome: Answer | JudgeError | None = None
        attempts = 0
        while outcome is None and _may_be_sent(engine, meme):
            reply = _ask(engine, judge, policy, meme, per_day)
            if isinstance(reply, Answer):
                outages, nonsense, outcome = 0, 0, reply
            elif reply.fault == "nonsense":
                outages, nonsense, outcome = 0, nonsense + 1, reply
            else:
                pause = pause_after(reply, outages := outages + 1)
                if outages >= _MAX_OUTAGES or pause > _MAX_PAUSE:
                    raise JudgeGaveUpError(reply)
                time.sleep(pause.total_seconds())
                attempts += reply.fault != "rate_limited"
                outcome = reply if attempts >= MAX_ATTEMPTS else None
        if outcome and _may_be_sent(engine, meme):  # or it was put in quarantine meanwhile, and must not be stored
            yield meme, outcome
        if isinstance(outcome, JudgeError) and nonsense >= _MAX_NONSENSE:
            raise JudgeGaveUpError(outcome)


def keep_outcome(connection: Connection, case: Case, outcome: Answer | JudgeError) -> None:
    """Stores a file's meme, with its answer or its failure. The same transaction must keep its picture."""
    now = datetime.now(UTC)
    keep_for_training(connection, [case.meme])
    judgements.claim(connection, case, attempts=1, now=now, until=now)
    if isinstance(outcome, Answer):
        judgements.save_answer(connection, case, outcome, now)
    else:
        judgements.save_failure(connection, case, 1, None if outcome.fault == "nonsense" else now + _RETRY_AFTER)


def is_given_up(connection: Connection, case: Case) -> bool:
    """Returns whether a request about the meme or a copy has failed, and is not yet to be made again."""
    row = judgements.furthest_along(connection, case)
    return bool(row and row.state == "failed" and row.asked_at and (not row.due_at or row.due_at > datetime.now(UTC)))


def _ask(engine: Engine, judge: Judge, policy: Policy, meme: Meme, per_day: int) -> Answer | JudgeError:
    if not _spend(engine, 1, per_day):
        raise BudgetSpentError(per_day)
    try:
        return judge.ask(policy, meme)
    except JudgeError as error:
        if error.fault in ("down", "rate_limited"):  # as in the background, an outage costs no budget
            _spend(engine, -1, per_day)
        log.warning("%s", error)
        return error


def _may_be_sent(engine: Engine, meme: Meme) -> bool:
    with engine.connect() as connection:
        is_listed = meme.picture and hash_lists.list_search(connection)(meme.picture)
        return not (is_listed or HiddenPictures(connection).matches(meme))


def _spend(engine: Engine, requests: int, per_day: int) -> bool:
    """Takes requests from the day's budget, or gives them back. Returns False if there are too few."""
    with writing(engine) as connection:
        status = judge_status.read(connection, datetime.now(UTC))
        if can_afford := requests < 0 or status.spent + requests <= per_day:
            judge_status.save(connection, status._replace(spent=max(status.spent + requests, 0)))
    return can_afford
