"""Asks the judge about the memes of a file, for a command that waits for the answers."""

import logging
import time
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta

from sqlalchemy import Connection, Engine

from memesift.judge.pacing import pause_after
from memesift.judge.protocol import Judge, JudgeError
from memesift.schema.errors import MemesiftError
from memesift.schema.judgement import Answer
from memesift.schema.meme import Meme
from memesift.schema.policy import Policy
from memesift.store import hash_lists, judge_status, judgements
from memesift.store.database import writing
from memesift.store.memes import keep_for_training
from memesift.store.quarantine_copies import HiddenPictures

log = logging.getLogger(__name__)

_MAX_FAILURES = 5  # in a row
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
) -> Iterator[tuple[Meme, Answer]]:
    """Yields each meme with its answer, and stores neither. It may spend all that is left of the day's budget.

    It passes over a picture that is in quarantine or on a hash list, and a meme that gets nonsense for an answer.
    After any other fault it waits and asks again, until too many requests in a row have failed.
    """
    failures = 0
    for meme in memes:
        while _may_be_sent(engine, meme):
            if not _spend(engine, 1, per_day):
                raise BudgetSpentError(per_day)
            try:
                answer = judge.ask(policy, meme)
            except JudgeError as error:
                if error.fault in ("down", "rate_limited"):  # as in the background, an outage costs no budget
                    _spend(engine, -1, per_day)
                pause = pause_after(error, failures := failures + 1)
                if failures >= _MAX_FAILURES or pause > _MAX_PAUSE:
                    raise JudgeGaveUpError(error) from None
                log.warning("%s", error)
                if error.fault == "nonsense":
                    break
                time.sleep(pause.total_seconds())
            else:
                failures = 0
                if _may_be_sent(engine, meme):  # or it was put in quarantine meanwhile, and must not be stored
                    yield meme, answer
                break


def keep_answer(connection: Connection, model: str, policy: Policy, meme: Meme, answer: Answer) -> None:
    """Stores a file's meme for training, with its answer. The same transaction must keep its picture."""
    case, now = judgements.Case(model, policy, meme, "pool"), datetime.now(UTC)
    keep_for_training(connection, [meme])
    judgements.claim(connection, case, attempts=1, now=now, until=now)
    judgements.save_answer(connection, case, answer, now)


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
