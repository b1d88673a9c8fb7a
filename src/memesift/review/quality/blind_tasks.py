"""Takes and undoes the answers to blind review tasks.

The answer to an audit or a tie-break is a label. The answer to a second opinion or a check is only an opinion.
"""

from datetime import UTC, datetime, timedelta
from typing import Any

from sqlalchemy import Connection, Engine, Row

from memesift.review.overrides import labels_on
from memesift.review.precedence import for_training
from memesift.review.quality.blinding import is_blind
from memesift.review.quality.tasks import add_task
from memesift.review.states import TaskAction
from memesift.review.subject import Subject
from memesift.review.tasks import move
from memesift.schema.errors import QuarantinedError, TaskTakenError
from memesift.schema.label import ANONYMOUS
from memesift.schema.meme import Meme
from memesift.store import opinions, review_tasks, tables
from memesift.store.database import between, writing
from memesift.store.labels import LABELS, as_label
from memesift.store.memes import Memes, meme_of
from memesift.store.opinions import OPINIONS
from memesift.store.policies import get_policy
from memesift.store.quarantines import quarantined
from memesift.store.review_tasks import ASSIGNED_FOR, TASKS, assigned
from memesift.store.tables import labels, reviews
from memesift_client.replies import Label

_BEFORE_EVERY_REPORT = datetime(2000, 1, 1, tzinfo=UTC)
_TAKEN = "This question has been answered, has expired, or is with another moderator."
_TOO_LATE = "This answer can no longer be undone: it is over ten minutes old, or a colleague has been asked about it."


class BlindTasks:
    def __init__(self, engine: Engine, memes: Memes, share: float, keep_days: float) -> None:
        self._engine = engine
        self._memes = memes
        self._share = share
        self._keep = timedelta(days=keep_days)

    def subject(self, review: str) -> Subject | None:
        """Returns the subject of a blind task, whether or not it is answered. It is None for any other id."""
        with self._engine.connect() as connection:
            task, opinion = _task(connection, review), _opinion(connection, review)
        if not (row := task if task and is_blind(task, task.asked_of, self._share) else opinion):
            return None
        verdict, ref = (task.verdict, task.ref) if task else (None, None)
        meme = self._memes.from_row(row)
        return Subject(meme, verdict, ref, "audit", _BEFORE_EVERY_REPORT, row.policy, review, is_blind=True)

    def held_by(self, who: str | None) -> list[Meme]:
        """Returns the memes of the blind tasks that are assigned to `who` now, or with None to anyone."""
        with self._engine.connect() as connection:
            tasks = connection.execute(assigned(datetime.now(UTC))).all()
        held = (task for task in tasks if who in (None, task.asked_of))
        return [meme_of(task) for task in held if is_blind(task, task.asked_of, self._share)]

    def answer(self, review: str, violates: bool, who: str, reason: str | None) -> tuple[str, Label | None]:
        """Returns who was asked, and their answer in the form of a label. A repeated answer is not stored again.

        For an audit or a tie-break, it stores nothing and returns no answer: the caller must store a label.
        """
        with writing(self._engine) as connection:
            task = _task(connection, review)
            if task is None or task.label is not None:
                earlier = _earlier_answer(connection, review, task)
                if earlier and earlier.violates == violates and who in (earlier.who, ANONYMOUS):
                    return earlier.who, earlier
                raise TaskTakenError(_TAKEN)
            if task.asked_of is None or who not in (task.asked_of, ANONYMOUS):
                raise TaskTakenError(_TAKEN)
            if quarantined(connection).matches(meme := meme_of(task)):
                raise QuarantinedError
            if task.kind in ("audit", "tie_break"):
                return task.asked_of, None
            opinions.add(connection, task, violates, task.asked_of, reason)
            move(connection, TaskAction.GIVE_OPINION, [task])
            first = _label(connection, task.checked)
            if task.kind == "second_opinion" and violates != first.violates:
                add_task(connection, "tie_break", meme, first, None, language=task.language)
            return task.asked_of, opinion_as_label(connection, _opinion(connection, review))

    def was_given_blind(self, label: Label) -> bool:
        """Returns whether a label is the answer of the moderator who was asked a blind task."""
        with self._engine.connect() as connection:
            tasks = connection.execute(TASKS.where(reviews.c.label == label.label_id, reviews.c.asked_of == label.who))
            return any(is_blind(task, label.who, self._share) for task in tasks.all())

    def opinion(self, opinion_id: int) -> Label | None:
        if not 0 < opinion_id < 2**31:
            return None
        with self._engine.connect() as connection:
            row = connection.execute(OPINIONS.where(tables.opinions.c.id == opinion_id)).first()
            return opinion_as_label(connection, row) if row else None

    def opinions_by(self, who: str | None, since: datetime | None, until: datetime | None) -> list[Label]:
        query = OPINIONS.where(*between(tables.opinions.c.created_at, since, until))
        with self._engine.connect() as connection:
            rows = connection.execute(query.where(tables.opinions.c.who == who) if who else query).all()
            return [opinion_as_label(connection, row) for row in rows]

    def undo(self, opinion_id: int, who: str, *, only_if_fresh: bool = False) -> None:
        """Deletes an opinion and any tie-break that it caused. Its task returns, if the label is still in force.

        Its author may undo it `only_if_fresh`, or they could take each disagreement out of their own figures.
        """
        with writing(self._engine) as connection:
            if not (row := connection.execute(OPINIONS.where(tables.opinions.c.id == opinion_id)).first()):
                return
            if only_if_fresh and not _is_fresh(connection, row):
                raise TaskTakenError(_TOO_LATE)
            opinions.undo(connection, row.id, who)
            if row.kind == "second_opinion":
                review_tasks.delete_by(connection, reviews.c.checked, [row.checked])
            meme = meme_of(row)
            checked = for_training(labels_on(connection, [meme])[0][row.policy])
            if checked and checked.label_id == row.checked and get_policy(connection, row.policy).enabled:
                same_task = {"id": row.review, "language": row.language, "asked_of": row.who}
                add_task(connection, row.kind, meme, checked, self._keep, **same_task)


def opinion_as_label(connection: Connection, row: Any) -> Label:
    """Returns the label that a row of `OPINIONS` would have been, if it had been a first answer."""
    policy = get_policy(connection, row.policy)
    return Label(
        label_id=row.id,
        policy=policy.name,
        revision=policy.revision,
        violates=row.violates,
        action=policy.action,
        who=row.who,
        source="moderator",
        scope="meme",
        reason=row.reason,
        id=None,
        ref=None,
        created_at=row.created_at,
    )


def _is_fresh(connection: Connection, opinion: Row[Any]) -> bool:
    """Returns whether an opinion was given just now, and its tie-break is neither handed out nor settled."""
    is_taken_up = (reviews.c.kind == "tie_break") & (reviews.c.asked_at.is_not(None) | reviews.c.label.is_not(None))
    is_recent: bool = datetime.now(UTC) - opinion.created_at < ASSIGNED_FOR
    return is_recent and not review_tasks.find_by(connection, reviews.c.checked, [opinion.checked], is_taken_up)


def _task(connection: Connection, review: str) -> Row[Any] | None:
    return connection.execute(TASKS.where(reviews.c.id == review)).first()


def _opinion(connection: Connection, review: str) -> Row[Any] | None:
    return connection.execute(OPINIONS.where(tables.opinions.c.review == review)).first()


def _label(connection: Connection, label_id: int) -> Label:
    return as_label(connection.execute(LABELS.where(labels.c.id == label_id)).one())


def _earlier_answer(connection: Connection, review: str, task: Row[Any] | None) -> Label | None:
    """Returns the answer of the moderator who was asked. Someone else's label may have closed the task instead."""
    if task is None:
        row = _opinion(connection, review)
        return opinion_as_label(connection, row) if row else None
    label = _label(connection, task.label)
    return label if label.who == task.asked_of else None
