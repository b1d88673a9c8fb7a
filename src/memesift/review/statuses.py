"""Reads what stands for posts now, inside another module's transaction."""

from collections.abc import Iterable, Sequence
from typing import Any

from sqlalchemy import Connection, Row, bindparam, func, select

from memesift.review.overrides import labels_on, quarantined
from memesift.review.post_status import Status
from memesift.review.precedence import for_each_post
from memesift.store.database import among
from memesift.store.memes import MEME_COLUMNS, meme_of
from memesift.store.tables import holds, memes, verdicts

POSTS: Any = select(
    *verdicts.c["id", "meme", "ref", "score", "model_decision", "created_at"],
    func.coalesce(verdicts.c.announced, verdicts.c.decision).label("announced"),
    holds.c.expires_at.label("held_until"),
    memes.c.lookup,
    *MEME_COLUMNS,
).select_from(verdicts.join(memes).outerjoin(holds))
_THESE = POSTS.where(verdicts.c.id.in_(bindparam("some", expanding=True)))

Standing = tuple[Row[Any], Status]
"""A row of `POSTS`, and what stands for it."""


def posts_by_id(connection: Connection, ids: Iterable[str]) -> list[Row[Any]]:
    """The oldest comes first."""
    return sorted(among(connection, _THESE, ids), key=lambda post: post.created_at)


def with_statuses(connection: Connection, posts: Sequence[Row[Any]]) -> list[Standing]:
    distinct = {key: meme_of(row) for key, row in {post.meme: post for post in posts}.items()}
    ruling = dict(zip(distinct, map(for_each_post, labels_on(connection, list(distinct.values()))), strict=True))
    barred = quarantined(connection)
    shown = {key: barred.show(meme) for key, meme in distinct.items()}
    return [
        (post, Status(post.model_decision, ruling[post.meme](post.id, post.ref), shown[post.meme])) for post in posts
    ]


def unannounced(standing: Iterable[Standing]) -> list[Standing]:
    """Returns the posts whose platform has not been told what stands."""
    return [(post, status) for post, status in standing if status.announcement != post.announced]
