"""Finds the verdicts that were given."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from heapq import nlargest
from typing import Any, NamedTuple

from sqlalchemy import Connection, Engine, Row, Select, bindparam, func, select

from memesift.review.overrides import quarantined
from memesift.schema.console import Search
from memesift.schema.errors import NotFoundError
from memesift.schema.meme import Meme
from memesift.schema.verdict import Verdict
from memesift.store.database import among, between
from memesift.store.meme_lookup import rows_about
from memesift.store.memes import MEME_COLUMNS, Memes
from memesift.store.tables import memes, verdicts
from memesift.store.text_search import has_words

_POSTS = select(verdicts, *MEME_COLUMNS).join(memes)
_MEMES = select(memes.c.key.label("meme"), memes.c.lookup, *MEME_COLUMNS)
_PICTURES = select(*memes.c["key", "picture", "pdq"]).where(memes.c.key.in_(bindparam("some", expanding=True)))
_AT_ONCE = 1000


class Post(NamedTuple):
    meme: Meme
    verdict: Verdict
    sender: str | None
    created_at: datetime


class Verdicts:
    def __init__(self, engine: Engine, memes: Memes) -> None:
        self._engine = engine
        self._memes = memes

    def find(self, verdict: str | None, ref: str | None) -> Post:
        """By its id, or else the latest with that `ref`."""
        which = verdicts.c.ref == ref if verdict is None else verdicts.c.id == verdict
        with self._engine.connect() as connection:
            row = connection.execute(_POSTS.where(which).order_by(verdicts.c.created_at.desc()).limit(1)).first()
        if row is None:
            raise NotFoundError(f"No verdict has that {'ref' if verdict is None else 'id'}.")
        return self._post(row)

    def given(self, version: str | None, since: datetime | None, until: datetime | None) -> Iterator[Post]:
        """The oldest first, and none that is in quarantine."""
        query = _POSTS.where(*between(verdicts.c.created_at, since, until)).order_by(verdicts.c.created_at)
        with self._engine.connect() as connection:
            barred, query = quarantined(connection), query.execution_options(yield_per=_AT_ONCE)
            for row in connection.execute(query.where(verdicts.c.model_version == version) if version else query):
                if not barred.hold(row.picture, row.pdq):
                    yield self._post(row)

    def named(self, search: Search, most: int) -> list[Post]:
        """Returns the posts whose id or `ref` is exactly what was searched for, the newest first."""
        words = search.words.strip()
        # Each has an index, which one query for both would not use.
        ways = [verdicts.c.id == words.lower(), verdicts.c.ref == words] if words else []
        with self._engine.connect() as connection:
            return self._newest(connection, [_filtered(search).where(way) for way in ways], most)

    def search(self, search: Search, most: int) -> list[Post]:
        """Returns the posts that have the words, the newest first, except those that `named` returns."""
        query = _filtered(search)
        if words := search.words.strip():
            query = query.where(verdicts.c.id != words.lower(), verdicts.c.ref.is_distinct_from(words))
        with self._engine.connect() as connection:
            return self._newest(connection, [query.where(has_words(connection, verdicts.c.meme, words))], most)

    def on(self, meme: Meme, most: int) -> list[Post]:
        """Of the meme and its copies, the newest first."""
        with self._engine.connect() as connection:
            [copies] = rows_about(connection, _MEMES, memes.c.lookup, [meme])
            keys = [row.meme for row in copies]
            parts = (keys[start : start + _AT_ONCE] for start in range(0, len(keys), _AT_ONCE))
            return self._newest(connection, [_POSTS.where(verdicts.c.meme.in_(part)) for part in parts], most)

    def viewable(self, keys: Sequence[str]) -> set[str]:
        """Returns those of these memes that are still stored and are not in quarantine."""
        with self._engine.connect() as connection:
            barred = quarantined(connection)
            return {row.key for row in among(connection, _PICTURES, keys) if not barred.hold(row.picture, row.pdq)}

    def count(self, since: datetime) -> int:
        with self._engine.connect() as connection:
            return connection.execute(select(func.count()).where(verdicts.c.created_at >= since)).scalar_one()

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
        verdict = Verdict.model_validate(row, from_attributes=True)
        return Post(self._memes.from_row(row), verdict, row.sender, row.created_at)


def _filtered(search: Search) -> Select[Any]:
    query = _POSTS.where(*between(verdicts.c.created_at, search.since, search.until))
    return query.where(verdicts.c.decision == search.decision) if search.decision else query
