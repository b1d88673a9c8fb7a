"""Finds the held posts that the judge may settle, and stores its ruling on them.

A ruling is not a label. It is stored with each post and reaches no other, so nothing that trains, measures or matches
can read it as a person's word. A later copy of the meme is held, and is settled by a ruling of its own.
"""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, exists

from memesift.review.announcements import Events
from memesift.review.overrides import labels_on, with_statuses
from memesift.review.states import POST_TRANSITIONS, TASK_TRANSITIONS, Outcome, PostAction, TaskAction, task_state
from memesift.review.tasks import move
from memesift.schema.meme import Meme
from memesift.store.clusters import IS_RAID
from memesift.store.meme_lookup import rows_about
from memesift.store.policy_verdicts import Ruling, with_ruling
from memesift.store.review_tasks import COMPLAINTS, open_about
from memesift.store.tables import clusters, memes, verdicts
from memesift.store.verdicts import HELD_POSTS, set_policies

MOST_POSTS = 100
"""A meme with more held posts is left to people, as one mistake would be too large."""

_HELD = HELD_POSTS.add_columns(exists().where(clusters.c.id == verdicts.c.cluster, IS_RAID).label("is_in_a_raid"))


class HeldMeme(NamedTuple):
    """The posts of a meme and its copies that one policy holds, and the tasks that ask about them."""

    policy: str
    posts: Sequence[Row[Any]]
    """Rows of `store.verdicts.POSTS`."""
    tasks: Sequence[Row[Any]]


def open_to_a_ruling(connection: Connection, meme: Meme, policy: str) -> HeldMeme | None:
    """Returns what a ruling on a meme would settle. It is None if any part of that is for people to decide."""
    [rows], [waiting] = rows_about(connection, _HELD, memes.c.lookup, [meme]), open_about(connection, [meme])
    tasks = [task for task in waiting if task.kind == "flagged" and task.policy == policy]
    if len(rows) > MOST_POSTS or not tasks or _is_with_people(connection, meme, policy, waiting):
        return None
    held = [(post, its) for post, its in with_statuses(connection, rows) if its.under(policy).decision == "review"]
    outcomes = {POST_TRANSITIONS[its.state(policy, is_appeal_decided=False)][PostAction.RULE] for _, its in held}
    now = datetime.now(UTC)
    are_free = all(TaskAction.SETTLE in TASK_TRANSITIONS[task_state(task, now)] for task in tasks)
    if outcomes == {Outcome.STORE_RULING} and are_free and not any(post.is_in_a_raid for post, _ in held):
        return HeldMeme(policy, [post for post, _ in held], tasks)
    return None


def store_ruling(connection: Connection, events: Events, held: HeldMeme, ruling: Ruling) -> None:
    """Settles the posts and tells their platform. `held` must have been read in this write transaction."""
    set_policies(connection, {post.id: with_ruling(post.policies, held.policy, ruling) for post in held.posts})
    move(connection, TaskAction.SETTLE, held.tasks)
    events.announce(connection, [post.id for post in held.posts], is_undo=False, first_place=0)


def _is_with_people(connection: Connection, meme: Meme, policy: str, waiting: Sequence[Row[Any]]) -> bool:
    """Returns whether a user has complained about any post of the meme, or a person has labelled any, even alone."""
    is_labelled = any(not label.undone_at for label in labels_on(connection, [meme])[0][policy])
    return is_labelled or any(task.kind in COMPLAINTS for task in waiting)
