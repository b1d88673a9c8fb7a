"""The `runs` table, which records every retrain."""

from collections import Counter
from datetime import UTC, datetime
from typing import Any, Self, get_args

from sqlalchemy import Connection, Engine, Row, func, insert, select, update

from memesift.schema.errors import NotFoundError
from memesift.schema.policy import HATE
from memesift.schema.retrain import Outcome, RetrainRun, RunEndedError, Stage
from memesift.store.audit_log import actor, login, note
from memesift.store.database import writing
from memesift.store.tables import runs

FAILED, _CANCELLED = "failed", "cancelled"
_ENDED = "The run has already ended."
_KILLED = "It was killed or stopped before it ended."
_FAIL_UNFINISHED = update(runs).where(runs.c.outcome.is_(None)).values(outcome=FAILED)


class RetrainRuns:
    """One policy's runs."""

    def __init__(self, engine: Engine, policy: str = HATE) -> None:
        self._engine = engine
        self._policy = policy
        self._its = runs.c.policy == policy

    def of(self, policy: str) -> Self:
        return type(self)(self._engine, policy)

    def start(self, run: RetrainRun) -> int:
        """Records a new run and returns its number. The caller holds the lock, so any unfinished run was killed."""
        with writing(self._engine) as connection:
            connection.execute(_FAIL_UNFINISHED)
            added = insert(runs).values(policy=self._policy, record=run.model_dump(mode="json")).returning(runs.c.id)
            return int(connection.execute(added).scalar_one())

    def fail_unfinished(self) -> None:
        """Marks every policy's unfinished runs as failed. The caller holds the lock, as for `start`."""
        with writing(self._engine) as connection:
            connection.execute(_FAIL_UNFINISHED)

    def advance(self, number: int, stage: Stage) -> None:
        """Records that a run has reached a stage. Raises `RunEndedError` if it was cancelled or marked as failed."""
        with writing(self._engine) as connection:
            run = self._running(connection, number)
            _save(connection, number, run.model_copy(update={"stage": stage}))

    def cancel(self, number: int) -> None:
        """Marks a run as cancelled, so that it publishes nothing. Its process sees that, and stops."""
        with writing(self._engine) as connection:
            if (run := self._running(connection, number)).stage == "publishing":
                raise RunEndedError("It is too late to cancel, as the run is storing its version.")
            ending = {"cancelled_by": actor.get() or login(), "finished_at": (now := datetime.now(UTC))}
            _save(connection, number, run.model_copy(update=ending), outcome=_CANCELLED, finished_at=now)
            note(connection, "retrain.cancelled", policy=self._policy, run=number)

    def finish(self, number: int, run: RetrainRun, inputs: str | None) -> None:
        """Records how a run ended, unless that is known. `inputs` is a fingerprint of its data and settings."""
        run = run.model_copy(update={"finished_at": datetime.now(UTC)})
        ending = {"outcome": run.turn.outcome if run.turn else FAILED, "finished_at": run.finished_at, "inputs": inputs}
        with writing(self._engine) as connection:
            if (stored := self._get(connection, number)).finished_at is None:
                so_far = {"started_at": stored.started_at, "stage": stored.stage}
                _save(connection, number, run.model_copy(update=so_far), **ending)

    def get(self, number: int) -> RetrainRun:
        with self._engine.connect() as connection:
            return self._get(connection, number)

    def running_policy(self) -> str | None:
        """Returns the policy of the unfinished run, if any policy has one."""
        with self._engine.connect() as connection:
            policy: str | None = connection.scalar(select(runs.c.policy).where(runs.c.outcome.is_(None)))
        return policy

    def challenges(self) -> dict[str, RetrainRun]:
        """Returns the run that made each version."""
        query = select(runs).where(self._its, runs.c.record["turn", "version"].as_string().is_not(None))
        with self._engine.connect() as connection:
            return {row.record["turn"]["version"]: _run(row) for row in connection.execute(query)}

    def last_inputs(self) -> str | None:
        """Returns the fingerprint of the inputs of the last run that succeeded."""
        query = select(runs.c.inputs).where(self._its, runs.c.inputs.is_not(None)).order_by(runs.c.id.desc()).limit(1)
        with self._engine.connect() as connection:
            inputs: str | None = connection.scalar(query)
        return inputs

    def latest(self, count: int) -> list[RetrainRun]:
        """Returns the last `count` runs, oldest first."""
        with self._engine.connect() as connection:
            rows = connection.execute(select(runs).where(self._its).order_by(runs.c.id.desc()).limit(count)).all()
        return [_run(row) for row in reversed(rows)]

    def rejected_versions(self) -> set[str]:
        query = select(runs.c.record["turn", "version"].as_string()).where(self._its, runs.c.outcome == "rejected")
        with self._engine.connect() as connection:
            return set(connection.scalars(query))

    def outcomes(self) -> Counter[str]:
        query = select(runs.c.outcome, func.count()).where(self._its, runs.c.outcome.is_not(None))
        with self._engine.connect() as connection:
            return Counter(dict(connection.execute(query.group_by(runs.c.outcome)).all()))

    def last_success(self) -> datetime | None:
        with self._engine.connect() as connection:
            last: datetime | None = connection.scalar(
                select(func.max(runs.c.finished_at)).where(self._its, runs.c.outcome.in_(get_args(Outcome)))
            )
        return last

    def _get(self, connection: Connection, number: int) -> RetrainRun:
        if row := connection.execute(select(runs).where(self._its, runs.c.id == number)).first():
            return _run(row)
        raise NotFoundError(f"The policy {self._policy} has no run {number}.")

    def _running(self, connection: Connection, number: int) -> RetrainRun:
        if not (run := self._get(connection, number)).is_running:
            raise RunEndedError(f"The run was cancelled by {run.cancelled_by}." if run.cancelled_by else _ENDED)
        return run


def _save(connection: Connection, number: int, run: RetrainRun, **columns: object) -> None:
    connection.execute(update(runs).where(runs.c.id == number).values(record=run.model_dump(mode="json"), **columns))


def _run(row: Row[Any]) -> RetrainRun:
    run = RetrainRun.model_validate(row.record | {"number": row.id})
    return run.model_copy(update={"error": _KILLED}) if row.outcome == FAILED and not run.error else run
