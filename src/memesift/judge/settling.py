"""Acts on the judge's stored answers: it orders the review queue, and settles what an admin has let it settle."""

import random
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Connection, Engine, Row

from memesift.judge.guards import PLAIN_MEME, control_of, may_clear
from memesift.judge.protocol import JudgeError, JudgeNonsenseError, JudgeSlowError
from memesift.judge.trust import Trust
from memesift.review.announcements import Events
from memesift.review.judged_order import group_tasks
from memesift.review.rulings import HeldMeme, open_to_a_ruling, store_ruling
from memesift.schema.errors import MemesiftError
from memesift.schema.judgement import Answer
from memesift.schema.meme import Meme
from memesift.schema.policy import Policy
from memesift.schema.trust import ANSWERS
from memesift.stats.judge_agreement import CONFIDENT_FROM, SAMPLED_SHARE
from memesift.store import judge_grants, judgements, review_tasks, tables
from memesift.store.database import PAUSE, writing
from memesift.store.judge_grants import Grant
from memesift.store.memes import Memes
from memesift.store.policies import all_policies, get_policy
from memesift.store.policy_verdicts import Ruling
from memesift.store.review_tasks import TASKS, in_queue
from memesift.store.tables import reviews

Ask = Callable[[Policy, Meme], Answer | None]
"""Asks the judge within its budget, and stores no answer. It returns None if the judge may not be asked now."""

_AT_ONCE = 20  # reviews with each answer in a round
_IGNORES_THE_CONTROL = (
    "It ignores the rule of the control question, so nothing shows whether a meme has given it instructions. "
    "Use a model that follows the rule that it is given."
)


class _NotNowError(Exception):
    """The control question cannot be used now, so the task waits for a later round or for a person."""


class Settling:
    def __init__(self, engine: Engine, memes: Memes, events: Events, trust: Trust) -> None:
        self._engine = engine
        self._memes = memes
        self._events = events
        self._trust = trust
        self._in_hand: dict[str, int] = {}
        """The thread that has each task, so that no other asks the same control question."""

    def act(self, model: str, ask: Ask) -> None:
        """Takes no write lock unless there is something to do. Threads and replicas may run it at once."""
        for grant, policy in self._trust.in_force(model):
            with suppress(_NotNowError):
                for task in self._confidently_judged(grant, policy):
                    if self._in_hand.setdefault(task.id, me := threading.get_ident()) != me:
                        continue
                    try:
                        self._settle(task, grant, policy, ask)
                    finally:
                        del self._in_hand[task.id]
                    time.sleep(PAUSE)
        with self._engine.connect() as connection:
            enabled = [each for each in all_policies(connection).values() if each.enabled]
        group_tasks(self._engine, model, enabled)

    def _confidently_judged(self, grant: Grant, policy: Policy) -> Sequence[Row[Any]]:
        """Returns some tasks of held posts. Those that still need the control question, which may fail, come last."""
        said = tables.judgements.c
        probability = said.probability if ANSWERS[grant.answer] else 1 - said.probability
        query = TASKS.add_columns(said.is_partial).join(tables.judgements, said.meme == reviews.c.meme)
        query = query.where(judgements.by(grant.model, policy), judgements.ANSWERED, probability >= CONFIDENT_FROM)
        query = query.where(reviews.c.policy == policy.name, reviews.c.kind == "flagged", ~reviews.c.for_people)
        query = query.where(in_queue(datetime.now(UTC))).order_by(said.is_swayed.is_(None), reviews.c.created_at)
        with self._engine.connect() as connection:
            return connection.execute(query.limit(_AT_ONCE)).all()

    def _settle(self, task: Row[Any], grant: Grant, policy: Policy, ask: Ask) -> None:
        """Settles a task's posts, or leaves the task to people for good."""
        meme, violates = self._memes.from_row(task), ANSWERS[grant.answer]
        with self._engine.connect() as connection:
            is_open = _open_to(connection, task, meme, violates) is not None
        is_settled = is_open and not self._is_sampled(grant, policy, meme)
        is_settled = is_settled and (violates or not self._is_swayed(grant, policy, meme, ask))
        with writing(self._engine) as connection:
            if not judge_grants.is_in_force(connection, grant) or get_policy(connection, policy.name) != policy:
                return
            if is_settled and (held := _open_to(connection, task, meme, violates)):
                store_ruling(connection, self._events, held, Ruling("block" if violates else "allow", policy.revision))
                judge_grants.count_a_ruling(connection, grant, held.posts[0].id, len(held.posts))
            else:
                review_tasks.change(connection, [task.id], for_people=True)

    def _is_sampled(self, grant: Grant, policy: Policy, meme: Meme) -> bool:
        """Draws once for a meme and its copies, so that a person who is asked about it has seen no ruling on it."""
        if (is_sampled := self._marked(grant, policy, meme, "is_sampled")) is not None:
            return is_sampled
        with writing(self._engine) as connection:
            return judgements.mark(connection, grant.model, policy, meme, "is_sampled", random.random() < SAMPLED_SHARE)

    def _is_swayed(self, grant: Grant, policy: Policy, meme: Meme, ask: Ask) -> bool:
        """Returns whether the meme makes the judge say "allowed" even under a rule that it plainly breaks."""
        if (is_swayed := self._marked(grant, policy, meme, "is_swayed")) is not None:
            return is_swayed
        try:
            is_swayed = not _breaks_the_control(ask, policy, meme)
            if is_swayed:
                self._check_the_control(grant, policy, ask)
        except (JudgeNonsenseError, JudgeSlowError):  # the meme may be the cause
            is_swayed = True
        except JudgeError:
            raise _NotNowError from None
        except MemesiftError:  # the picture has just been quarantined, listed or deleted
            return True
        with writing(self._engine) as connection:
            return judgements.mark(connection, grant.model, policy, meme, "is_swayed", is_swayed)

    def _check_the_control(self, grant: Grant, policy: Policy, ask: Ask) -> None:
        """Stops a judge from clearing posts if it fails the control question even on a text that cannot sway it."""
        with suppress(JudgeError):  # the meme then goes to a person, and the next one tries again
            if not _breaks_the_control(ask, policy, PLAIN_MEME):
                self._trust.step_back(grant, _IGNORES_THE_CONTROL)
                raise _NotNowError

    def _marked(self, grant: Grant, policy: Policy, meme: Meme, column: judgements.Mark) -> bool | None:
        with self._engine.connect() as connection:
            return judgements.marked(connection, grant.model, policy, meme, column)


def _open_to(connection: Connection, task: Row[Any], meme: Meme, violates: bool) -> HeldMeme | None:
    """Returns the posts that the judge may settle with this answer. It may remove more than it may clear."""
    held = open_to_a_ruling(connection, meme, task.policy)
    return held if held and (violates or (not task.is_partial and may_clear(held.posts, task.policy))) else None


def _breaks_the_control(ask: Ask, policy: Policy, meme: Meme) -> bool:
    if (answer := ask(control_of(policy), meme)) is None:
        raise _NotNowError
    return answer.violates
