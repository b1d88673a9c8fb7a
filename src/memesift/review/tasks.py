"""Moves review tasks from state to state, and keeps a task open for every held post."""

import uuid
from collections.abc import Collection, Iterable, Sequence
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Connection, Row, select

from memesift.matching.label_rules import same_meme
from memesift.matching.near_duplicates import group_by
from memesift.review.states import TASK_COLUMNS, TASK_TRANSITIONS, TaskAction, TaskState, task_state
from memesift.store import review_tasks
from memesift.store.memes import Memes, has_picture_kept, keep
from memesift.store.tables import memes, reviews, verdicts


def move(connection: Connection, action: TaskAction, tasks: Iterable[Row[Any]], **columns: object) -> list[str]:
    """Applies an action to the tasks whose state allows it, and sets `columns` on those. Returns their ids.

    The tasks must have been read in this write transaction.
    """
    now, moved = datetime.now(UTC), []
    for state, group in group_by(lambda task: task_state(task, now), tasks).items():
        if (target := TASK_TRANSITIONS[state].get(action)) is None:
            continue
        ids = [task.id for task in group]
        if target is TaskState.DELETED:
            review_tasks.delete_by(connection, reviews.c.id, ids)
        else:
            review_tasks.change(connection, ids, **TASK_COLUMNS[target], **columns)
        moved += ids
    return moved


def pass_on(connection: Connection, task: Row[Any], **columns: object) -> None:
    """Makes a task ask about another post. It gets a new id, so that an answer about the first cannot settle that."""
    move(connection, TaskAction.UNASSIGN, [task])
    review_tasks.change(connection, [task.id], id=uuid.uuid4().hex, **columns)


def replace_raid_tasks(connection: Connection, deleted: Collection[str]) -> None:
    """Passes each raid's task from a post that is about to be deleted to another of its posts that can be shown."""
    can_be_shown = memes.c.picture.is_(None) | (memes.c.kept_for != "nothing")
    others = select(verdicts.c.id.label("verdict"), verdicts.c.meme, memes.c.lookup).join(memes)
    others = others.where(verdicts.c.id.not_in(deleted), can_be_shown).order_by(verdicts.c.created_at).limit(1)
    for task in review_tasks.open_on(connection, "raid", deleted):
        if other := connection.execute(others.where(verdicts.c.cluster == task.cluster)).first():
            pass_on(connection, task, **other._asdict())


def queue_held_posts(
    connection: Connection, store: Memes, policy: str, held: Sequence[tuple[Row[Any], float]], until: datetime
) -> set[str]:
    """Adds a task under a policy for each meme that has none among these posts, each of which has its priority.

    Returns the ids of the posts that cannot be reviewed, because neither their picture nor a copy of it is stored.
    """
    posts, priorities = [post for post, _ in held], {post.id: priority for post, priority in held}
    now, lost, meme_of = datetime.now(UTC), set[str](), {post.id: store.from_row(post) for post in posts}
    tasks = review_tasks.open_about(connection, list(meme_of.values()), ["flagged"])
    uncovered = (
        post
        for post, its in zip(posts, tasks, strict=True)
        if not any(task.policy == policy and task.expires_at > now for task in its)
    )
    for lookup, left in group_by(lambda post: meme_of[post.id].lookup, uncovered).items():
        kept = connection.execute(select(memes).where(memes.c.lookup == lookup, memes.c.kept_for.is_not(None)))
        copies = [*{post.meme: meme_of[post.id] for post in left}.values(), *map(store.from_row, kept)]
        while left:
            first = meme_of[left[0].id]
            same = (meme for meme in copies if same_meme(meme, first))
            shown = next((meme for meme in same if has_picture_kept(connection, meme)), None)
            alike = (post for post in left if same_meme(meme_of[post.id], shown or first))
            scores = {post.id: priorities[post.id] for post in alike}
            if shown:
                keep(connection, shown, "flagged")
                weight = {"priority": sum(scores.values()), "copies": len(scores)}
                review_tasks.add(connection, policy, "flagged", shown, left[0].id, expires_at=until, **weight)
            else:
                lost.update(scores)
            left = [post for post in left if post.id not in scores]
    return lost
