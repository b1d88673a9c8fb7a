"""The `runs` table, which records every retrain."""

from collections import Counter
from datetime import UTC, datetime
from typing import Any, Self

from sqlalchemy import Engine, Row, func, insert, select, update

from memesift.schema.policy import HATE
from memesift.schema.retrain import RetrainRun
from memesift.store.database import writing
from memesift.store.tables import runs

FAILED = "failed"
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

    def finish(self, number: int, run: RetrainRun, inputs: str | None) -> None:
        """Records how a run ended. `inputs` is a fingerprint of all the data and settings that it used."""
        run = run.model_copy(update={"finished_at": datetime.now(UTC)})
        ending = {"outcome": run.turn.outcome if run.turn else FAILED, "finished_at": run.finished_at, "inputs": inputs}
        with writing(self._engine) as connection:
            connection.execute(
                update(runs).where(runs.c.id == number).values(record=run.model_dump(mode="json"), **ending)
            )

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
                select(func.max(runs.c.finished_at)).where(self._its, runs.c.outcome != FAILED)
            )
        return last


def _run(row: Row[Any]) -> RetrainRun:
    run = RetrainRun.model_validate(row.record)
    return run.model_copy(update={"error": _KILLED}) if row.outcome == FAILED and not run.error else run
