"""The `verdicts` table, with one row for each scored post."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from heapq import nlargest
from itertools import islice
from typing import Any, NamedTuple

from sqlalchemy import (
    ColumnElement,
    Connection,
    Engine,
    Row,
    Select,
    bindparam,
    exists,
    func,
    select,
    tuple_,
    update,
)

from memesift.matching.near_duplicates import group_by
from memesift.schema.console import SearchRequest
from memesift.schema.errors import NotFoundError
from memesift.schema.meme import Meme, Picture
from memesift.store import counting, daily_counts
from memesift.store.bulk_inserts import insert_rows
from memesift.store.copy_search import picture_copies
from memesift.store.database import among, between, in_chunks
from memesift.store.meme_lookup import MEMES, rows_about
from memesift.store.memes import MEME_COLUMNS, Memes
from memesift.store.policy_verdicts import Stored, full_scores, unpack
from memesift.store.quarantines import quarantined
from memesift.store.tables import holds, memes, verdicts
from memesift.store.text_search import has_words
from memesift_client.replies import Verdict

POSTS: Any = select(
    *verdicts.c["id", "meme", "ref", "score", "model_decision", "policies", "announcement", "created_at"],
    holds.c.expires_at.label("held_until"),
    memes.c.lookup,
    *MEME_COLUMNS,
).select_from(verdicts.join(memes).outerjoin(holds))
"""Selects what is needed to work out a post's status, and to tell its platform."""
HELD_POSTS = POSTS.where(holds.c.verdict.is_not(None))

_VERDICTS = select(verdicts, *MEME_COLUMNS).join(memes)
_PICTURES = select(*memes.c["key", "picture", "pdq"])
_LATEST: Any = select(*verdicts.c["ref", "meme"], func.max(verdicts.c.created_at).label("created_at"))
_LATEST = _LATEST.group_by(verdicts.c.ref, verdicts.c.meme)
_later = verdicts.alias()
_SENT_AGAIN = select(verdicts.c.id).where(
    exists().where(
        _later.c.ref == verdicts.c.ref, tuple_(*_later.c["created_at", "id"]) > tuple_(*verdicts.c["created_at", "id"])
    )
)
_CHANGE = update(verdicts).where(verdicts.c.id == bindparam("post"))
_AT_ONCE = 1000
_MEMES_LIKE = 1000  # each takes a comparison


class Post(NamedTuple):
    meme: Meme
    verdict: Verdict
    sender: str | None
    created_at: datetime
    country: str | None
    full_scores: Mapping[str, float]
    """By policy, for a post in the early exit's sample."""


class Verdicts:
    def __init__(self, engine: Engine, memes: Memes) -> None:
        self._engine = engine
        self._memes = memes

    def find(self, verdict: str | None, ref: str | None) -> Post:
        """Returns the post with this verdict id, or else the latest with this `ref`."""
        which = verdicts.c.ref == ref if verdict is None else verdicts.c.id == verdict
        with self._engine.connect() as connection:
            row = connection.execute(_VERDICTS.where(which).order_by(verdicts.c.created_at.desc()).limit(1)).first()
        if row is None:
            raise NotFoundError(f"No verdict has that {'ref' if verdict is None else 'id'}.")
        return self._post(row)

    def given(self, version: str | None, since: datetime | None, until: datetime | None) -> Iterator[Post]:
        """Yields the posts of a version and a period, oldest first, except those in quarantine."""
        query = _VERDICTS.where(*between(verdicts.c.created_at, since, until)).order_by(verdicts.c.created_at)
        with self._engine.connect() as connection:
            index, query = quarantined(connection), query.execution_options(yield_per=_AT_ONCE)
            for row in connection.execute(query.where(verdicts.c.model_version == version) if version else query):
                if not index.contains(row.picture, row.pdq):
                    yield self._post(row)

    def named(self, search: SearchRequest, most: int, keys: Collection[str] | None = None) -> list[Post]:
        """Returns the posts whose id or `ref` is exactly what was searched for, the newest first."""
        words = search.words.strip()
        # Each has an index, which one query for both would not use.
        ways = [verdicts.c.id == words.lower(), verdicts.c.ref == words] if words else []
        with self._engine.connect() as connection:
            return self._newest(connection, [_filtered(search, keys).where(way) for way in ways], most)

    def search(self, search: SearchRequest, most: int, keys: Collection[str] | None = None) -> list[Post]:
        """Returns the posts that have the words, the newest first, except those that `named` returns."""
        query = _filtered(search, keys)
        if words := search.words.strip():
            query = query.where(verdicts.c.id != words.lower(), verdicts.c.ref.is_distinct_from(words))
        with self._engine.connect() as connection:
            return self._newest(connection, [query.where(has_words(connection, verdicts.c.meme, words))], most)

    def on(self, meme: Meme, most: int) -> list[Post]:
        """Returns the posts of a meme and its copies, newest first."""
        with self._engine.connect() as connection:
            [copies] = rows_about(connection, MEMES, memes.c.lookup, [meme])
            parts = in_chunks([row.meme for row in copies], _AT_ONCE)
            return self._newest(connection, [_VERDICTS.where(verdicts.c.meme.in_(part)) for part in parts], most)

    def memes_like(self, picture: Picture) -> set[str]:
        """Returns the keys of the memes on this picture, and of the nearest on its altered copies."""
        same = select(memes.c.key).where(memes.c.picture == picture.digest).limit(_MEMES_LIKE)
        with self._engine.connect() as connection:
            copies = islice(picture_copies(connection, picture), _MEMES_LIKE)
            return {*connection.scalars(same), *(each.key for each in copies)}

    def viewable(self, keys: Sequence[str]) -> set[str]:
        """Returns those of these memes that are still stored and are not in quarantine."""
        with self._engine.connect() as connection:
            index, rows = quarantined(connection), among(connection, _PICTURES, memes.c.key, keys)
            return {row.key for row in rows if not index.contains(row.picture, row.pdq)}

    def first_and_last_scores(self, version: str, count: int) -> tuple[list[float], list[float]]:
        query = select(verdicts.c.score).where(verdicts.c.model_version == version).limit(count)
        with self._engine.connect() as connection:
            first, last = (
                list(connection.scalars(query.order_by(order)))
                for order in (verdicts.c.created_at, verdicts.c.created_at.desc())
            )
        return first, last

    def _newest(self, connection: Connection, queries: Sequence[Select[Any]], most: int) -> list[Post]:
        found = (connection.execute(query.order_by(verdicts.c.created_at.desc()).limit(most)) for query in queries)
        rows = {row.id: row for each in found for row in each}.values()
        return [self._post(row) for row in nlargest(most, rows, key=lambda row: row.created_at)]

    def _post(self, row: Row[Any]) -> Post:
        verdict = Verdict.model_validate({**row._mapping, "policies": unpack(row.policies)})
        return Post(
            self._memes.from_row(row), verdict, row.sender, row.created_at, row.country, full_scores(row.policies)
        )


def add_verdicts(connection: Connection, rows: Sequence[Mapping[str, object]]) -> None:
    insert_rows(connection, verdicts, rows)
    daily_counts.add(connection, counting.of_new_posts(rows))


def lock_names(refs: Iterable[str | None]) -> list[str]:
    """Returns the names to lock beside other transactions, so that a post's removals and events have one order."""
    return [f"post {ref}" for ref in refs if ref]


def same_post(verdict: str | None, ref: str | None) -> ColumnElement[bool]:
    """Returns the condition that a verdict is on this post, which is known by its `ref` if it has one."""
    return verdicts.c.ref == ref if ref else verdicts.c.id == verdict


def posts_by_id(connection: Connection, ids: Iterable[str]) -> list[Row[Any]]:
    """Returns rows of `POSTS`, oldest first."""
    return sorted(among(connection, POSTS, verdicts.c.id, ids), key=lambda post: post.created_at)


def set_announced(connection: Connection, by_id: Mapping[str, Mapping[str, str]]) -> None:
    """Records what each post's platform was last told."""
    if by_id:
        connection.execute(_CHANGE, [{"post": post, "announcement": told} for post, told in by_id.items()])


def set_policies(connection: Connection, by_id: Mapping[str, Stored]) -> None:
    connection.execute(_CHANGE, [{"post": post, "policies": stored} for post, stored in by_id.items()])


def superseded(connection: Connection, posts: Sequence[Row[Any]]) -> set[str]:
    """Returns the ids of the posts whose `ref` has since been sent with another meme."""
    refs = (post.ref for post in posts if post.ref)
    latest = group_by(lambda row: row.ref, among(connection, _LATEST, verdicts.c.ref, refs))
    return {
        post.id
        for post in posts
        if any(row.meme != post.meme and row.created_at > post.created_at for row in latest[post.ref])
    }


def sent_again(connection: Connection, posts: Iterable[Row[Any]]) -> set[str]:
    """Returns the ids of those verdicts that are not the latest of their `ref`, whatever meme the latest has."""
    return {row.id for row in among(connection, _SENT_AGAIN, verdicts.c.id, (post.id for post in posts if post.ref))}


def _filtered(search: SearchRequest, keys: Collection[str] | None) -> Select[Any]:
    """With `keys`, it selects only the posts of those memes."""
    query = _VERDICTS.where(*between(verdicts.c.created_at, search.since, search.until))
    query = query if keys is None else query.where(verdicts.c.meme.in_(keys))
    query = query.where(verdicts.c.sender == search.sender) if search.sender else query
    return query.where(verdicts.c.decision == search.decision) if search.decision else query
