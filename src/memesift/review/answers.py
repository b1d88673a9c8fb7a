"""The rules for a new label: its source and scope, whether it is a repeat, and which review tasks it answers."""

from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import Connection, Row, select

from memesift.review.overrides import labels_on
from memesift.review.precedence import is_final, is_on_the_post, label_for_post, may_hear_the_appeal
from memesift.review.quality.tasks import close_needless_tasks
from memesift.review.states import POST_TRANSITIONS, Outcome, PostAction, PostState, TaskAction
from memesift.review.status import UNKNOWN, last_announced
from memesift.review.subject import Subject
from memesift.review.sweeps import schedule_sweep
from memesift.review.tasks import move
from memesift.schema.errors import BadInputError, QuarantinedError, SameModeratorError
from memesift.schema.meme import Meme
from memesift.schema.policy import Policy
from memesift.store.labels import NewLabel, add_labels
from memesift.store.meme_lookup import Reach
from memesift.store.policies import all_policies
from memesift.store.review_tasks import COMPLAINTS, open_about
from memesift.store.tables import labels, reviews
from memesift.store.verdicts import posts_by_id, set_announced
from memesift_client.replies import Label


def with_source_and_scope(
    new: NewLabel,
    subject: Subject,
    state: PostState,
    waiting: Sequence[Row[Any]],
    given: Sequence[Label],
    clear_meme: bool,
) -> NewLabel:
    """Returns the label with the source and scope that it gets in this state of its post, or raises if it is refused.

    `waiting` are the meme's open tasks, and `given` the labels that an appeal under this policy may contest.
    """
    appeal, current = subject.appeal_among(waiting), label_for_post(given, subject.verdict, subject.ref)
    decides_appeal = bool(appeal) and new.source != "admin"
    # A retried answer finds its appeal already closed by the first try, and must still get the source `appeal`.
    if decides_appeal or (current and not (appeal or clear_meme) and _repeats_an_appeals_answer(new, current)):
        new = new._replace(source="appeal")
    outcome = POST_TRANSITIONS[state][_action_of(new, subject, bool(appeal), clear_meme)]
    if outcome is Outcome.REFUSE:
        raise QuarantinedError
    if decides_appeal and not may_hear_the_appeal(new.who, given, subject.verdict, subject.ref):
        raise SameModeratorError("This post is under appeal, which a different moderator must decide.")
    return new._replace(meme=subject.meme, scope="post") if outcome is Outcome.STORE_ON_POST else new


def label_with_same_key(connection: Connection, new: NewLabel) -> Row[Any] | None:
    """Returns the label that an earlier try of the same request has stored."""
    if new.idempotency_key is None:
        return None
    first = connection.execute(select(labels).where(labels.c.idempotency_key == new.idempotency_key)).first()
    said = new.policy, new.violates, new.verdict, new.meme.lookup
    if first and (first.policy, first.violates, first.verdict, first.lookup) != said:
        raise BadInputError("That `idempotency_key` was sent with another label. Use a new key for each label.")
    return first


def repeated_label(connection: Connection, new: NewLabel, given: Sequence[Label]) -> int | None:
    """Returns the id of the meme's latest label if the new one is the same in every way, as after a double click."""
    latest = given[-1] if given else None
    if latest is None or latest.undone_at:
        return None
    said = latest.violates, latest.who, latest.source, latest.scope, latest.reason, latest.id
    if said != (new.violates, new.who, new.source, new.scope, new.reason, new.verdict):
        return None
    meme_key = connection.scalar(select(labels.c.meme).where(labels.c.id == latest.label_id))
    return latest.label_id if meme_key == new.meme.key else None


def answer_tasks(
    connection: Connection, label_id: int, given: Sequence[Label], waiting: Sequence[Row[Any]], asked: str | None = None
) -> list[Row[Any]]:
    """Closes those of a meme's open tasks that a label answers, and returns them.

    The label is among `given`, the meme's labels under its policy. `asked` is the task that the reviewer was given.
    """
    [label] = [each for each in given if each.label_id == label_id]
    earlier, policies = [each for each in given if each is not label], all_policies(connection)
    answered = [
        task
        for task in waiting
        if (
            _answers(label, earlier, task, asked)
            if task.policy == label.policy
            else _makes_needless(label, given, task, policies, asked)
        )
    ]
    if answered:
        move(connection, TaskAction.ANSWER, answered, label=label_id)
        force_events_for(connection, label_id)
    return answered


def add_and_answer(connection: Connection, new: Sequence[NewLabel], whole: Sequence[Meme]) -> tuple[list[int], str]:
    """Adds labels of one policy and closes the tasks that they answer. Returns their ids, and that of their sweep."""
    ids, labelled = add_labels(connection, new, whole), [each.meme for each in new]
    for label_id, given, waiting in zip(
        ids, labels_on(connection, labelled), open_about(connection, labelled), strict=True
    ):
        if waiting:
            answer_tasks(connection, label_id, given[new[0].policy], waiting)
    close_needless_tasks(connection, ids, labelled)
    return ids, schedule_sweep(connection, map(Reach.of, labelled), is_undo=False)


def force_events_for(connection: Connection, label_id: int) -> None:
    """Makes each post whose report or appeal this label answers get an event, even if its decision is unchanged."""
    posts = select(reviews.c.verdict).where(reviews.c.label == label_id, reviews.c.kind.in_(COMPLAINTS))
    if rows := posts_by_id(connection, connection.scalars(posts)):
        policy = connection.execute(select(labels.c.policy).where(labels.c.id == label_id)).scalar_one()
        set_announced(connection, {post.id: last_announced(post) | {policy: UNKNOWN} for post in rows})


def _action_of(new: NewLabel, subject: Subject, is_under_appeal: bool, clear_meme: bool) -> PostAction:
    if clear_meme or subject.verdict is None:
        return PostAction.LABEL
    if is_under_appeal or "appeal" in (new.source, subject.kind):
        return PostAction.ANSWER_APPEAL
    return PostAction.LABEL if new.violates or subject.kind else PostAction.ALLOW


def _answers(label: Label, earlier: Sequence[Label], task: Row[Any], asked: str | None) -> bool:
    if task.kind == "raid":
        return label.scope == "meme" or task.id == asked
    if task.kind == "audit" and task.asked_at is None:
        return False  # an audit counts only once it is handed out: what people happen to label is no random sample
    own_post = is_on_the_post(label, task.verdict, task.ref)
    if task.kind != "appeal":
        return own_post or label.scope == "meme"
    if not is_final(label):
        return False
    return own_post or (label.scope == "meme" and may_hear_the_appeal(label.who, earlier, task.verdict, task.ref))


def _makes_needless(
    label: Label, given: Sequence[Label], task: Row[Any], policies: Mapping[str, Policy], asked: str | None
) -> bool:
    """Returns whether a label closes a task of another policy.

    A removed post needs no more review, unless that is urgent. A report is also answered by the reviewer who was given
    it and found that the post breaks another policy than the one reported.
    """
    if policies[task.policy].is_urgent or not policies[label.policy].enabled:
        return False
    if label != label_for_post(given, task.verdict, task.ref):
        return False
    if task.kind == "report":
        return label.removes or (label.violates and task.id == asked)
    return task.kind == "flagged" and label.removes


def _repeats_an_appeals_answer(new: NewLabel, label: Label) -> bool:
    said = label.id, label.who, label.violates, label.reason, label.source, label.scope
    return new.source == "moderator" and said == (new.verdict, new.who, new.violates, new.reason, "appeal", "post")
