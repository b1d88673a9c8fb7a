"""The `clusters` table, and this process's index of the clusters' leaders. A post's cluster is in its own row."""

import time
from collections.abc import Collection, Iterable, Sequence
from datetime import UTC, datetime, timedelta
from itertools import chain
from typing import Any

from sqlalchemy import Connection, Row, bindparam, delete, exists, func, select, update

from memesift.matching.copy_index import CopyIndex
from memesift.schema.meme import Meme
from memesift.store.bulk_inserts import insert_rows
from memesift.store.database import among
from memesift.store.memes import MEME_COLUMNS, meme_of
from memesift.store.rising_numbers import RisingNumbers
from memesift.store.table_index import TableIndex, proposed_rows
from memesift.store.tables import clusters, labels, memes, retractions, reviews, verdicts

IS_RAID = clusters.c.expires_at.is_(None)

_LIFETIME = timedelta(hours=1)
_GENERATION_SECONDS, _GENERATION_SIZE = _LIFETIME.total_seconds() / 2, 50_000
_LOADED = 5000  # the most clusters that a process reads when it starts, or after it was idle
_DELETED_AT_ONCE = 200

_LEADERS: Any = select(*clusters.c["id", "meme"], memes.c.codes, *MEME_COLUMNS).join_from(clusters, memes)
_IS_STANDING = ~exists().where(retractions.c.label == labels.c.id)
_IN_THE_RAID = exists().where(labels.c.raid == clusters.c.id, _IS_STANDING)
_ON_ITS_TASK = exists().where(
    reviews.c.cluster == clusters.c.id, reviews.c.kind == "raid", reviews.c.label == labels.c.id
)
_IS_SETTLED = _IN_THE_RAID | _ON_ITS_TASK  # a task is deleted with the post that it shows, and the labels stay
_IS_CLOSED = _IN_THE_RAID.where(labels.c.violates) | _ON_ITS_TASK.where(labels.c.violates)
_CLUSTERS = _LEADERS.add_columns(IS_RAID.label("is_raid"), _IS_SETTLED.label("is_cleared")).where(~_IS_CLOSED)
_RAIDS = _CLUSTERS.where(IS_RAID).order_by(clusters.c.id.desc()).limit(_LOADED)
_WAITING = select(reviews.c.cluster).where(reviews.c.label.is_(None), reviews.c.kind == "raid")
_SETTLED_UNDER = select(*labels.c["raid", "policy"]).where(_IS_STANDING).distinct()
_IDS = RisingNumbers(clusters.c.id, tag=2)
_FREE = select(clusters.c.id).with_for_update(skip_locked=True)  # so that a batch never waits for another
_EXPIRED = _FREE.where(clusters.c.expires_at < bindparam("now")).order_by(clusters.c.expires_at).limit(_DELETED_AT_ONCE)
_DELETE_EXPIRED = delete(clusters).where(clusters.c.id.in_(_EXPIRED))
_CODES: Any = select(clusters.c.id, memes.c.codes).join_from(clusters, memes)
_CODES_SINCE = _CODES.where(clusters.c.id > bindparam("last")).order_by(clusters.c.id).limit(_LOADED)
_POSTS = select(*verdicts.c["id", "sender", "source", "created_at"]).where(verdicts.c.cluster == bindparam("cluster"))
_NEWEST_POSTS = _POSTS.order_by(verdicts.c.created_at.desc()).limit(bindparam("most"))


class LeaderIndex(TableIndex):
    """A `CopyIndex` frees no memory, so this keeps two generations, and drops the older. Raids are in every one.

    An index proposes only a few leaders. So a violating raid leaves it, and cleared raids have an index of their own.
    """

    rows = _LEADERS
    numbers = _IDS

    def __init__(self) -> None:
        super().__init__()
        self._generations: list[CopyIndex] = []
        self._cleared = CopyIndex()
        self._waiting: set[int] = set()
        self._ends_at, self._room = 0.0, 0

    def catch_up(self, connection: Connection, end: int) -> None:
        if time.monotonic() >= self._ends_at or self._room <= 0:
            raids = connection.execute(_RAIDS).all()
            (generation := CopyIndex()).add((row.id, meme_of(row)) for row in raids if not row.is_cleared)
            (cleared := CopyIndex()).add((row.id, meme_of(row)) for row in raids if row.is_cleared)
            self._cleared = cleared
            self._generations = [*self._generations[-1:], generation]
            self._ends_at, self._room = time.monotonic() + _GENERATION_SECONDS, _GENERATION_SIZE
        self.last = max(self.last, end - _LOADED)
        super().catch_up(connection, end)
        waited, self._waiting = self._waiting, set(connection.scalars(_WAITING))
        if opened := self._waiting - waited:  # an undo may have brought it back
            _put(self._generations[-1], among(connection, _LEADERS, clusters.c.id, opened))

    def add(self, rows: Sequence[Row[Any]]) -> None:
        self._generations[-1].add((row.id, meme_of(row)) for row in rows)
        self._room -= len(rows)

    def candidates(self, connection: Connection, wanted: Sequence[Meme]) -> list[list[Row[Any]]]:
        """Returns the clusters that each meme may join: raids first, and then the oldest.

        A raid that was found to be a violation takes no more posts, so that a second wave is a raid of its own.
        """

        def search(index: CopyIndex) -> list[list[Row[Any]]]:
            return proposed_rows(connection, _CLUSTERS, index, index.candidates, wanted)

        searches = []
        for generation in self._generations:
            found = search(generation)
            while cleared := {row.id: row for rows in found for row in rows if row.is_cleared}:
                _put(self._cleared, [*cleared.values()])
                generation.remove(cleared)
                found = search(generation)
            searches.append(found)
        distinct = ({row.id: row for row in chain(*its)} for its in zip(*searches, search(self._cleared), strict=True))
        return [sorted(rows.values(), key=lambda row: (not row.is_raid, row.id)) for rows in distinct]


def _put(index: CopyIndex, rows: Sequence[Row[Any]]) -> None:
    index.remove(row.id for row in rows)
    index.add((row.id, meme_of(row)) for row in rows)


def codes_after(connection: Connection, cluster: int) -> Sequence[Row[Any]]:
    """Returns the `id` and the leader's `codes` of each later cluster."""
    return connection.execute(_CODES_SINCE, {"last": cluster}).all()


def leaders_of(connection: Connection, cluster_ids: Iterable[int]) -> dict[int, Meme]:
    return {row.id: meme_of(row) for row in among(connection, _LEADERS, clusters.c.id, cluster_ids)}


def add(connection: Connection, leaders: Sequence[str]) -> list[int]:
    """Adds a cluster for each of these memes and returns the ids. It also deletes some clusters that have expired."""
    if not leaders:
        return []
    now = datetime.now(UTC)
    connection.execute(_DELETE_EXPIRED, {"now": now})
    _IDS.begin_adding(connection)
    rows = [{"meme": key, "expires_at": now + _LIFETIME} for key in leaders]
    ids = {row.meme: row.id for row in insert_rows(connection, clusters, rows, returning=["meme", "id"])}
    return [ids[key] for key in leaders]


def make_raid(connection: Connection, cluster: int) -> None:
    """Keeps a cluster for as long as it has posts."""
    connection.execute(update(clusters).where(clusters.c.id == cluster).values(expires_at=None))


def set_leader(connection: Connection, cluster: int, key: str) -> None:
    """It does nothing if another batch is changing or deleting the cluster."""
    free = _FREE.where(clusters.c.id == cluster)
    connection.execute(update(clusters).where(clusters.c.id.in_(free)).values(meme=key))


def settled_under(connection: Connection, cluster_ids: Iterable[int]) -> set[tuple[int, str]]:
    """Returns each of these clusters with each policy under which its members have been labelled together."""
    return {(row.raid, row.policy) for row in among(connection, _SETTLED_UNDER, labels.c.raid, cluster_ids)}


def newest_posts(connection: Connection, cluster: int, most: int) -> Sequence[Row[Any]]:
    return connection.execute(_NEWEST_POSTS, {"cluster": cluster, "most": most}).all()


def leader_of(connection: Connection, cluster: int) -> Meme | None:
    return leaders_of(connection, [cluster]).get(cluster)


def replace_leaders(connection: Connection, keys: Collection[str]) -> None:
    """Gives each cluster that one of these memes leads the meme of its oldest post, or deletes it if it has none."""
    others = verdicts.c.cluster == clusters.c.id, verdicts.c.meme.not_in(keys)
    oldest = select(verdicts.c.meme).where(*others).order_by(verdicts.c.created_at).limit(1).scalar_subquery()
    connection.execute(
        update(clusters).where(clusters.c.meme.in_(keys)).values(meme=func.coalesce(oldest, clusters.c.meme))
    )
    connection.execute(delete(clusters).where(clusters.c.meme.in_(keys)))
