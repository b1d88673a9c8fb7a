"""Lets the judge settle reviews with an answer that it has earned, and ends that when it no longer deserves to."""

import logging
import threading
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime

from cachetools import TTLCache
from sqlalchemy import Connection, Engine

from memesift.judge.agreement import PERIOD, comparisons, latest_label
from memesift.schema.errors import NotEarnedError
from memesift.schema.limits import ENABLED_POLICIES
from memesift.schema.policy import Policy
from memesift.schema.quality import Share
from memesift.schema.trust import ANSWERS, AnswerName, AnswerRecord, AnswerTrust, JudgeTrust
from memesift.stats.judge_agreement import LEAST_AGREEMENT, MOST_OVERREACH, Comparison, record_of
from memesift.store import judge_grants
from memesift.store.database import writing
from memesift.store.judge_grants import Grant
from memesift.store.judgements import identity_of
from memesift.store.policies import all_policies, get_policy

log = logging.getLogger(__name__)

Records = Mapping[AnswerName, AnswerRecord]

_REMEMBERED_SECONDS = 300  # for which figures are reused if no label is new. Labels also grow old, or are revoked
_NO_JUDGE = "No judge is set. Set judge_url and judge_model."
_NOT_EARNED = (
    f"It needs the whole interval of its agreement above {LEAST_AGREEMENT:.0%}, "
    f"and that of its overreach below {MOST_OVERREACH:.0%}."
)


class Trust:
    def __init__(self, engine: Engine, model: str | None) -> None:
        """`model` is the setting `judge_model`."""
        self._engine = engine
        self._model = model
        self._records: TTLCache[tuple[object, ...], Records] = TTLCache(2 * ENABLED_POLICIES, _REMEMBERED_SECONDS)
        self._records_lock = threading.Lock()

    def of(self, name: str) -> JudgeTrust:
        """Returns the judge's figures under a policy, and what it may settle."""
        with self._engine.connect() as connection:
            policy, grants = get_policy(connection, name), judge_grants.all_grants(connection)
            compared = comparisons(connection, self._model, policy) if self._model else []
        granted = {each.answer: each for each in grants if each.policy == policy.name}
        return JudgeTrust(
            policy=policy.name,
            model=self._model,
            since=datetime.now(UTC) - PERIOD,
            compared=len(compared),
            unsure=sum(each.answer is None for each in compared),
            answers=[
                self._with_grant(policy, answer, record, granted.get(answer))
                for answer, record in _records_of(compared).items()
            ],
        )

    def start(self, name: str, only: AnswerName | None = None) -> JudgeTrust:
        """Lets the judge settle reviews with one answer, or with each that it has earned. It refuses if it has none."""
        with self._engine.connect() as connection:
            policy = get_policy(connection, name)  # before the figures, so that a rule saved meanwhile gains nothing
        if self._model is None:
            raise NotEarnedError(_NO_JUDGE)
        wanted = [each for each in self.of(name).answers if only in (None, each.answer)]
        if all(each.obstacle and not each.settles for each in wanted):
            figures = (f'When it says "{each.answer}": {_figures(each)}' for each in wanted)
            causes = " ".join([*figures, *dict.fromkeys(str(each.obstacle) for each in wanted)])
            raise NotEarnedError(f"The judge may not settle reviews under {policy.name}. {causes}")
        with writing(self._engine) as connection:
            for each in (each for each in wanted if not (each.obstacle or each.settles)):
                judge_grants.add(connection, self._model, policy, each.answer, _figures(each))
        return self.of(name)

    def stop(self, name: str, only: AnswerName | None = None) -> JudgeTrust:
        """Stops the judge from settling reviews, and ends the notice of a step back. Its rulings so far stand."""
        with writing(self._engine) as connection:
            for answer in [only] if only else ANSWERS:
                judge_grants.withdraw(connection, get_policy(connection, name).name, answer)
        return self.of(name)

    def grants(self) -> list[Grant]:
        """Returns the grants of the enabled policies. One that is about to end has its cause in `stepped_back`."""
        with self._engine.connect() as connection:
            return [grant._replace(stepped_back=cause) for grant, _, cause in self._examine(connection, self._model)]

    def in_force(self, model: str) -> list[tuple[Grant, Policy]]:
        """Returns what this model may settle now. It first steps back from whatever it no longer deserves."""
        with self._engine.connect() as connection:
            examined = self._examine(connection, model)
        for grant, _, cause in examined:
            if cause and not grant.stepped_back:
                self.step_back(grant, cause)
        return [(grant, policy) for grant, policy, cause in examined if not cause]

    def step_back(self, grant: Grant, cause: str) -> None:
        with writing(self._engine) as connection:
            is_news = judge_grants.step_back(connection, grant, cause)
        if is_news:
            log.warning("%s", step_back_notice(grant._replace(stepped_back=cause)))

    def _examine(self, connection: Connection, model: str | None) -> list[tuple[Grant, Policy, str | None]]:
        """Returns each grant of an enabled policy, with that policy and any cause to step back."""
        found, grants = [], judge_grants.all_grants(connection)
        policies = all_policies(connection) if grants else {}
        for grant in (each for each in grants if policies[each.policy].enabled):
            policy = policies[grant.policy]
            cause = _change_since(grant, model, policy) or _fall_in(self._recent(connection, grant, policy))
            found.append((grant, policy, cause))
        return found

    def _recent(self, connection: Connection, grant: Grant, policy: Policy) -> AnswerRecord:
        key = policy.name, grant.judge, latest_label(connection, grant.model, policy)
        with self._records_lock:
            if (records := self._records.get(key)) is None:
                records = self._records[key] = _records_of(comparisons(connection, grant.model, policy))
        return records[grant.answer]

    def _with_grant(self, policy: Policy, answer: AnswerName, record: AnswerRecord, grant: Grant | None) -> AnswerTrust:
        cause = (_change_since(grant, self._model, policy) or _fall_in(record)) if grant else None
        return AnswerTrust(
            **dict(record),
            answer=answer,
            obstacle=_obstacle(policy, answer, record) if self._model else _NO_JUDGE,
            settles=grant is not None and policy.enabled and not cause,
            settled=grant.settled if grant else 0,
            stepped_back=cause,
        )


def step_back_notice(grant: Grant) -> str:
    return f'The judge has stopped settling reviews as "{grant.answer}" under {grant.policy}. {grant.stepped_back}'


def _records_of(compared: Sequence[Comparison]) -> Records:
    return {answer: record_of(violates, compared) for answer, violates in ANSWERS.items()}


def _obstacle(policy: Policy, answer: AnswerName, record: AnswerRecord) -> str | None:
    if not policy.enabled:
        return "The policy is not enabled."
    if answer == "violates" and policy.action == "escalate":
        return "Only a person escalates a post."
    return None if record.is_earned else _NOT_EARNED


def _change_since(grant: Grant, model: str | None, policy: Policy) -> str | None:
    """Returns why a grant has ended or must end, whatever the figures are. Having no judge only leaves it unused."""
    if grant.stepped_back:
        return grant.stepped_back
    if model not in (None, grant.model):
        return f"Its model has changed from {grant.model} to {model}."
    if identity_of(grant.model, policy) != grant.judge:
        return "The policy's rule has changed."
    return "The policy now escalates." if grant.answer == "violates" and policy.action == "escalate" else None


def _fall_in(record: AnswerRecord) -> str | None:
    if record.is_kept:
        return None
    is_measured = record.agreement.interval and record.overreach.interval
    cause = "People disagreed with it too often." if is_measured else "People checked too few answers."
    return f"{cause} {_figures(record, 'was')}"


def _figures(record: AnswerRecord, verb: str = "is") -> str:
    return f"Its agreement {verb} {in_words(record.agreement)}, and its overreach {verb} {in_words(record.overreach)}."


def in_words(share: Share) -> str:
    counts = f"{share.some} of {share.count}"
    if share.value is None or share.interval is None:
        return f"unknown ({counts})"
    return f"{share.value:.1%} ({share.interval[0]:.1%} to {share.interval[1]:.1%}, {counts})"
