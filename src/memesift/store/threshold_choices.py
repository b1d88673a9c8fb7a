"""The `threshold_choices` table, which holds the review budgets and thresholds that admins have set."""

from collections import defaultdict
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Connection, Engine, insert, select, update

from memesift.schema.errors import BadInputError
from memesift.schema.policy import Policy
from memesift.schema.threshold_choice import ThresholdChangedError, ThresholdChoice, ThresholdRequest
from memesift.store.audit_log import actor, login, note
from memesift.store.database import writing
from memesift.store.tables import threshold_choices

_STANDING = select(threshold_choices).where(threshold_choices.c.undone_at.is_(None)).order_by(threshold_choices.c.id)


class ThresholdChoices:
    """In `add` and `undo`, `latest` is the id of the last standing choice that the caller saw, or 0 if it saw none."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def standing(self) -> dict[str, list[ThresholdChoice]]:
        """Returns each policy's choices that have not been undone, oldest first. One with none gives an empty list."""
        with self._engine.connect() as connection:
            return _standing(connection)

    def add(self, policy: Policy, version: str, request: ThresholdRequest, latest: int | None = None) -> None:
        fields = request.model_dump() | {"policy": policy.name, "version": version}
        row = fields | {"revision": policy.revision, "who": actor.get() or login(), "created_at": datetime.now(UTC)}
        with writing(self._engine) as connection:
            _check_latest(_standing(connection)[policy.name], latest)
            added = connection.scalar(insert(threshold_choices).values(row).returning(threshold_choices.c.id))
            note(connection, "threshold.set", choice=added, **fields)

    def undo(self, policy: str, latest: int | None = None) -> ThresholdChoice:
        """Undoes a policy's last standing choice, and returns it."""
        with writing(self._engine) as connection:
            _check_latest(choices := _standing(connection)[policy], latest)
            if not choices:
                raise BadInputError(f"There is nothing to undo, as no budget or threshold is set for {policy}.")
            last: Any = update(threshold_choices).where(threshold_choices.c.id == choices[-1].id)
            connection.execute(last.values(undone_at=datetime.now(UTC)))
            note(connection, "threshold.undone", choice=choices[-1].id, policy=policy)
        return choices[-1]


def _standing(connection: Connection) -> dict[str, list[ThresholdChoice]]:
    by_policy = defaultdict(list)
    for row in connection.execute(_STANDING):
        by_policy[row.policy].append(ThresholdChoice.model_validate(row, from_attributes=True))
    return by_policy


def _check_latest(choices: list[ThresholdChoice], latest: int | None) -> None:
    if latest not in (None, choices[-1].id if choices else 0):
        raise ThresholdChangedError("Someone has changed this threshold since you were shown it, so nothing was done.")
