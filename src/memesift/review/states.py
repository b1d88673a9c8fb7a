"""The review state machine: the states of a post and of a review task, and what each action does in each state.

To add a review rule, change one of the two tables here.

- `POST_TRANSITIONS` decides reports, appeals, labels and the judge's rulings. `workflow.py` and `rulings.py` carry out
  its outcome.
- `TASK_TRANSITIONS` moves review tasks. `tasks.move` looks it up and writes the new state.

A post has one state under each policy, which is not stored. It follows from its verdict, the quarantines, its
matches, any ruling and the label that `precedence.py` picks. So an undo or a release needs no transition of its own: it
puts the post in the state that the remaining facts give. `status.py` holds those facts.
"""

from datetime import datetime
from enum import Enum, auto
from typing import Any

from sqlalchemy import Row


class PostState(Enum):
    ALLOWED = auto()  # the model or the judge allowed it, and no label applies
    HELD = auto()  # the model held it, and no label, match or hash list applies
    FLAGGED = auto()  # the model or the judge blocked it, or a hash list or a likely match has it, and no label applies
    LABELLED = auto()  # the label may be that of a meme of which it is certainly a copy
    APPEAL_DECIDED = auto()  # the label that applies has ended its appeal
    QUARANTINED = auto()


class PostAction(Enum):
    REPORT = auto()
    APPEAL = auto()
    ANSWER_APPEAL = auto()
    ALLOW = auto()  # a "not violating" label that was sent with the post's id or ref, not with a review task's id
    LABEL = auto()  # any other label, and any label with `clear_meme`
    RULE = auto()  # the judge's confident answer, once an admin has let it settle reviews


class Outcome(Enum):
    QUEUE_REPORT = auto()
    QUEUE_APPEAL = auto()
    ALREADY_LABELLED = auto()
    STORE_LABEL = auto()  # with the scope that was sent
    STORE_ON_POST = auto()  # with the scope `post`, so that the meme's other posts do not change
    STORE_RULING = auto()
    REFUSE = auto()


_USUAL = {
    PostAction.ANSWER_APPEAL: Outcome.STORE_ON_POST,
    PostAction.ALLOW: Outcome.STORE_LABEL,
    PostAction.LABEL: Outcome.STORE_LABEL,
    PostAction.RULE: Outcome.REFUSE,
}

POST_TRANSITIONS: dict[PostState, dict[PostAction, Outcome]] = {
    PostState.ALLOWED: {
        **_USUAL,
        PostAction.REPORT: Outcome.QUEUE_REPORT,
        PostAction.APPEAL: Outcome.QUEUE_REPORT,  # there is no removal to contest, so it does not jump the queue
    },
    PostState.HELD: {
        **_USUAL,
        PostAction.RULE: Outcome.STORE_RULING,
        PostAction.REPORT: Outcome.QUEUE_REPORT,
        PostAction.APPEAL: Outcome.QUEUE_APPEAL,
    },
    PostState.FLAGGED: {
        **_USUAL,
        PostAction.REPORT: Outcome.QUEUE_REPORT,
        PostAction.APPEAL: Outcome.QUEUE_APPEAL,
    },
    PostState.LABELLED: {
        **_USUAL,
        PostAction.REPORT: Outcome.ALREADY_LABELLED,
        PostAction.APPEAL: Outcome.QUEUE_APPEAL,
    },
    PostState.APPEAL_DECIDED: {
        **_USUAL,
        PostAction.ALLOW: Outcome.STORE_ON_POST,  # a late second answer to the appeal must not free the whole meme
        PostAction.REPORT: Outcome.ALREADY_LABELLED,
        PostAction.APPEAL: Outcome.ALREADY_LABELLED,  # a post gets one appeal
    },
    PostState.QUARANTINED: dict.fromkeys(PostAction, Outcome.REFUSE),
}


class TaskState(Enum):
    WAITING = auto()
    ASSIGNED = auto()  # a reviewer has it. It is waiting again once their time is up
    ANSWERED = auto()
    WITHHELD = auto()  # its picture is in quarantine
    ANSWERED_WITHHELD = auto()
    DELETED = auto()


class TaskAction(Enum):
    ASSIGN = auto()
    UNASSIGN = auto()
    ANSWER = auto()
    GIVE_OPINION = auto()  # it checks a label, so its answer is stored as an opinion and not as another label
    SETTLE = auto()  # the judge has ruled on its posts, so it gets no label
    REOPEN = auto()  # the label that answered it is undone
    WITHHOLD = auto()
    RESTORE = auto()  # its quarantine is released
    DROP = auto()  # it has expired, or must make room for another
    CANCEL = auto()  # its policy is disabled, or its post is no longer held


# An action that a state does not list leaves the task as it is. In any state, a task is deleted with its post or meme.
# One that checks a label is also deleted when that label is undone.
TASK_TRANSITIONS: dict[TaskState, dict[TaskAction, TaskState]] = {
    TaskState.WAITING: {
        TaskAction.ASSIGN: TaskState.ASSIGNED,
        TaskAction.ANSWER: TaskState.ANSWERED,
        TaskAction.GIVE_OPINION: TaskState.DELETED,
        TaskAction.SETTLE: TaskState.DELETED,
        TaskAction.WITHHOLD: TaskState.WITHHELD,
        TaskAction.DROP: TaskState.DELETED,
        TaskAction.CANCEL: TaskState.DELETED,
    },
    TaskState.ASSIGNED: {
        TaskAction.ASSIGN: TaskState.ASSIGNED,
        TaskAction.UNASSIGN: TaskState.WAITING,
        TaskAction.ANSWER: TaskState.ANSWERED,
        TaskAction.GIVE_OPINION: TaskState.DELETED,
        TaskAction.WITHHOLD: TaskState.WITHHELD,
        TaskAction.CANCEL: TaskState.DELETED,
    },
    TaskState.ANSWERED: {
        TaskAction.REOPEN: TaskState.WAITING,
        TaskAction.WITHHOLD: TaskState.ANSWERED_WITHHELD,
    },
    TaskState.WITHHELD: {
        TaskAction.ANSWER: TaskState.ANSWERED_WITHHELD,
        TaskAction.RESTORE: TaskState.WAITING,
        TaskAction.DROP: TaskState.DELETED,
        TaskAction.CANCEL: TaskState.DELETED,
    },
    TaskState.ANSWERED_WITHHELD: {
        TaskAction.REOPEN: TaskState.WITHHELD,
        TaskAction.RESTORE: TaskState.ANSWERED,
    },
}

TASK_COLUMNS: dict[TaskState, dict[str, object]] = {
    TaskState.WAITING: {"label": None, "withheld": False, "held_until": None},
    TaskState.ASSIGNED: {},
    TaskState.ANSWERED: {"withheld": False},
    TaskState.WITHHELD: {"label": None, "withheld": True, "held_until": None},
    TaskState.ANSWERED_WITHHELD: {"withheld": True},
}
"""The columns that are set when a task enters each state. The caller adds the reviewer or the label."""


def task_state(task: Row[Any], now: datetime) -> TaskState:
    if task.label is not None:
        return TaskState.ANSWERED_WITHHELD if task.withheld else TaskState.ANSWERED
    if task.withheld:
        return TaskState.WITHHELD
    return TaskState.ASSIGNED if task.held_until and task.held_until > now else TaskState.WAITING
