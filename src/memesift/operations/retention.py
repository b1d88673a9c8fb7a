"""Deletes review tasks, pictures and posts that are past their retention period.

Each method is a generator that yields after every transaction. Rows are found without the write lock, and checked
again under it, so a verdict never waits for a search. Most posts are deleted while recording goes on.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from typing import Any

from sqlalchemy import Column, ColumnElement, Connection, Engine, Row, Select, exists, func, select

from memesift.review.announcements import Events
from memesift.review.overrides import with_statuses
from memesift.review.states import TaskAction
from memesift.review.sweeps import Sweeps
from memesift.review.tasks import move
from memesift.store import file_moves, review_tasks
from memesift.store.concurrent_writes import write_concurrently
from memesift.store.database import in_chunks, writing
from memesift.store.deletion import (
    CLAIMING,
    IS_AN_EXAMPLE,
    delete_candidates,
    delete_memes,
    delete_posts,
    lock_for_deletion,
    release_pictures,
)
from memesift.store.files import digest_of
from memesift.store.kept_files import Freed, KeptFiles
from memesift.store.labels import delete_labels, detach_labels
from memesift.store.memes import KeptFor, Memes, meme_of
from memesift.store.quarantines import quarantined
from memesift.store.review_tasks import AWAITED, OPEN, UNANSWERED
from memesift.store.tables import (
    candidates,
    examples,
    holds,
    labels,
    memes,
    policy_examples,
    removals,
    retractions,
    reviews,
    skips,
    verdicts,
)
from memesift.store.verdicts import POSTS

Steps = Iterator[None]

_AT_ONCE = 100  # rows in a transaction, as verdicts wait for it to end
_LOOKED_UP_AT_ONCE = 500  # pictures

_UNNEEDED = (
    ~exists().where(verdicts.c.meme == memes.c.key)
    & ~exists().where(labels.c.meme == memes.c.key)
    & ~exists().where(reviews.c.meme == memes.c.key, UNANSWERED)
    & ~IS_AN_EXAMPLE
    & memes.c.kept_for.is_distinct_from("training")
)
_earlier = verdicts.alias()
_IS_FIRST_POST = ~exists().where(_earlier.c.meme == verdicts.c.meme, _earlier.c.created_at < verdicts.c.created_at)
_OF_A_LEARNT_CANDIDATE = exists().where(
    examples.c.meme == verdicts.c.meme, examples.c.source.in_(["candidate", "judge"])
)
_BECAME_AN_EXAMPLE = exists().where(policy_examples.c.meme == verdicts.c.meme) & (
    verdicts.c.created_at <= memes.c.kept_at
)
# The labels of a raid keep only the post whose picture is trained on, and nothing once they are undone.
_IS_LABELLED = exists().where(
    labels.c.verdict == verdicts.c.id, labels.c.raid.is_(None) | (memes.c.kept_for == "training")
)
_IS_UNDONE_IN_A_RAID = labels.c.raid.is_not(None) & exists().where(retractions.c.label == labels.c.id)
_KEPT_WITH_ITS_MEME = _IS_LABELLED | ((_OF_A_LEARNT_CANDIDATE | _BECAME_AN_EXAMPLE) & _IS_FIRST_POST)
"""These posts are kept as long as their meme, so that it can still be forgotten by their id or `ref`."""
_IS_PLAIN = (
    (func.coalesce(memes.c.kept_for, "") == "")  # with IS NULL, SQLite would start from every meme that is not kept
    & holds.c.verdict.is_(None)
    & ~exists().where(removals.c.verdict == verdicts.c.id)
    & ~exists().where(reviews.c.verdict == verdicts.c.id)
    & ~exists().where(labels.c.verdict == verdicts.c.id)
    & ~exists().where(skips.c.meme == verdicts.c.meme)
)
"""No other concurrent transaction can change these posts, so they are deleted while recording goes on."""


@dataclass
class Deleted:
    posts: int = 0
    pictures: int = 0
    freed: int = 0
    """The bytes of the files that were deleted."""


class Retention:
    """The deletions of one round of upkeep."""

    def __init__(self, engine: Engine, memes: Memes, events: Events, files: KeptFiles) -> None:
        self._engine = engine
        self._memes = memes
        self._events = events
        self._files, self._pictures, self._features = files, files.pictures, files.features
        self._now = datetime.now(UTC)
        self.deleted = Deleted()

    def finish_moves(self) -> Steps:
        """Finishes the moves and deletions of files that were cut short."""
        self._count(self._files.finish_moves())
        yield

    def expire_tasks(self) -> Steps:
        sweeps = Sweeps(self._engine, self._events)
        while sweeps.advance() or self._events.expire():
            yield
        expired = reviews.c.expires_at < self._now
        for ids in self._chunks(reviews.c.id, OPEN & expired):
            with writing(self._engine) as connection:
                move(connection, TaskAction.DROP, review_tasks.find_by(connection, reviews.c.id, ids, expired))
            yield

    def expire_pictures(self, before: datetime, blocked_before: datetime) -> Steps:
        expired = candidates.c.created_at < before
        for keys in self._chunks(candidates.c.meme, expired):
            with writing(self._engine) as connection:
                delete_candidates(connection, keys, expired)
            yield
        idle = ~exists().where(reviews.c.meme == memes.c.key, UNANSWERED)
        by_the_judge = exists().where(removals.c.verdict == verdicts.c.id, removals.c.decided_by == "judge")
        blocked = ((verdicts.c.decision == "block") | by_the_judge) & (verdicts.c.created_at >= blocked_before)
        appealed = (reviews.c.kind == "appeal") & (reviews.c.created_at >= blocked_before)
        due = (
            (memes.c.kept_at < before)
            & ~exists().where(verdicts.c.meme == memes.c.key, blocked)
            & ~exists().where(reviews.c.meme == memes.c.key, appealed)
        )
        yield from self._stop_keeping("nothing", idle)
        for reason in ("candidate", "sample", "flagged", "report"):
            yield from self._stop_keeping(reason, idle & due)
        # These are left by a training that failed or was killed, and by a policy's earlier revisions.
        unused = ~IS_AN_EXAMPLE & ~exists().where(labels.c.meme == memes.c.key, ~_IS_UNDONE_IN_A_RAID)
        yield from self._stop_keeping("training", idle & due & unused)

    def evict(self, reason: KeptFor, until_freed: int) -> Steps:
        """Deletes the oldest pictures kept for this reason, with any tasks that only a retrain or the audit wants."""
        is_awaited = reviews.c.kind.in_(AWAITED) | (reviews.c.held_until > self._now)
        awaited = exists().where(reviews.c.meme == memes.c.key, UNANSWERED, is_awaited)
        return self._stop_keeping(reason, ~awaited, until_freed)

    def expire_posts(self, before: datetime, blocked_before: datetime) -> Steps:
        """Deletes the posts before these times, oldest first, unless they are disputed, labelled or quarantined."""
        disputed = (reviews.c.kind == "appeal") | ((reviews.c.kind == "report") & UNANSWERED)
        old = POSTS.add_columns(verdicts.c.decision).where(
            verdicts.c.created_at < max(before, blocked_before),
            (verdicts.c.decision != "block") | (verdicts.c.created_at < blocked_before),
            ~exists().where(reviews.c.verdict == verdicts.c.id, disputed, reviews.c.created_at >= blocked_before),
            ~_KEPT_WITH_ITS_MEME,
        )

        def due(connection: Connection, posts: Sequence[Row[Any]]) -> list[Row[Any]]:
            return [
                post
                for post, status in with_statuses(connection, posts)
                if post.created_at < (blocked_before if "block" in (post.decision, status.decision) else before)
                and not status.quarantined
            ]

        def delete_plain(ids: Sequence[str], connection: Connection) -> set[str]:
            posts = due(connection, connection.execute(old.where(verdicts.c.id.in_(ids), _IS_PLAIN)).all())
            self._delete_posts(connection, posts)
            return {post.id for post in posts}

        def delete_others(ids: Sequence[str]) -> None:
            with writing(self._engine) as connection:
                posts = due(connection, connection.execute(old.where(verdicts.c.id.in_(ids))).all())
                gone = self._delete_posts(connection, posts)
                unneeded = self._discard_files(connection, [row for row in gone if row.kept_for])
            self.deleted.posts += len(posts)
            self._count(self._files.move(unneeded))

        others: list[str] = []  # they hold recording up, so they are gathered for a few transactions
        for page in self._pages(old, verdicts.c.created_at, verdicts.c.id):
            with self._engine.connect() as connection:
                ids = [post.id for post in due(connection, page)]
            if ids:
                deleted = write_concurrently(self._engine, partial(delete_plain, ids))
                self.deleted.posts += len(deleted)
                others += [each for each in ids if each not in deleted]
                yield
            if len(others) >= _AT_ONCE:
                delete_others(others[:_AT_ONCE])
                others = others[_AT_ONCE:]
                yield
        if others:
            delete_others(others)
            yield

    def expire_undone_raid_labels(self) -> Steps:
        """Deletes the undone labels of raids whose posts are gone, and the memes that only they kept."""
        due = _IS_UNDONE_IN_A_RAID & labels.c.verdict.is_(None) & ~exists().where(verdicts.c.meme == labels.c.meme)
        for keys in self._chunks(labels.c.meme, due):
            with writing(self._engine) as connection:
                undone = select(labels.c.id).where(labels.c.meme.in_(keys), due)
                delete_labels(connection, connection.scalars(undone).all())
                gone = _delete_unneeded(connection, keys)
                unneeded = self._discard_files(connection, [row for row in gone if row.kept_for])
            self._count(self._files.move(unneeded))
            yield

    def remove_stray_pictures(self, before: datetime) -> Steps:
        """Removes the uploads of killed processes: at once if they are in quarantine, and else if they are old."""
        for some in in_chunks(self._pictures.all(), _LOOKED_UP_AT_ONCE):
            with self._engine.connect() as connection:
                places = file_moves.places(connection, {digest_of(each) for each in some} - {""})
            old = [each for each in some if each.changed < before.timestamp()]
            for unfinished_write in (each for each in old if not digest_of(each)):
                self._pictures.blobs.delete(unfinished_write.name)
                self.deleted.freed += unfinished_write.size
            unclaimed = {digest for digest in map(digest_of, old) if places.get(digest) == "nowhere"}
            if strays := unclaimed | {digest for digest, place in places.items() if place == "vault"}:
                self._count(self._files.move(strays))
                yield

    def delete_stray_features(self, before: datetime) -> None:
        """Deletes the features that no meme needs. Most are of a pool's memes, which have no rows."""
        with self._engine.connect() as connection:
            claimed = set()
            for row in connection.execute(select(memes).where(CLAIMING)):
                claimed |= {row.picture, *(each.text_digest for each in self._memes.from_row(row).wordings)}
        strays, blobs = self._features.strays(before, claimed), self._features.blobs
        blobs.each(blobs.delete, [each.name for each in strays])
        self.deleted.freed += sum(each.size for each in strays)

    def _stop_keeping(self, reason: KeptFor, due: ColumnElement[bool], until_freed: int | None = None) -> Steps:
        due = (memes.c.kept_for == reason) & due
        for page in self._pages(select(memes).where(due), memes.c.kept_at, memes.c.key):
            while page:
                if until_freed is not None and self.deleted.freed >= until_freed:
                    return
                count = len(page)
                if until_freed is not None:
                    count = self._count_to_free(page, until_freed - self.deleted.freed)
                these, page = memes.c.key.in_([row.key for row in page[:count]]), page[count:]
                with writing(self._engine) as connection:
                    rows = release_pictures(connection, these & due)
                    keys = [row.key for row in rows]
                    move(connection, TaskAction.DROP, review_tasks.find_by(connection, reviews.c.meme, keys))
                    _delete_unneeded(connection, keys)
                    unneeded = self._discard_files(connection, rows)
                self._count(self._files.move(unneeded))
                yield

    def _count_to_free(self, rows: Sequence[Row[Any]], size: int) -> int:
        """Returns how many of the first rows it takes for their pictures to add up to `size` bytes."""
        for count, row in enumerate(rows, 1):
            found = self._pictures.find(row.picture) if row.picture else None
            if (size := size - (found.size if found else 0)) <= 0:
                return count
        return len(rows)

    def _delete_posts(self, connection: Connection, posts: Sequence[Row[Any]]) -> list[Row[Any]]:
        """Deletes posts, and returns the memes that were deleted because nothing else needed them."""
        ids = [post.id for post in posts]
        asked_about = connection.scalars(select(reviews.c.meme).where(reviews.c.verdict.in_(ids))).all()
        self._events.before_deleting(connection, posts)
        detach_labels(connection, ids)
        delete_posts(connection, ids)
        return _delete_unneeded(connection, {*(post.meme for post in posts), *asked_about})

    def _discard_files(self, connection: Connection, rows: Sequence[Row[Any]]) -> set[str]:
        """Schedules the deletion of the files that only these memes needed, and returns their digests."""
        unneeded = file_moves.unneeded(connection, [meme_of(row) for row in rows])
        file_moves.schedule(connection, unneeded)
        return unneeded

    def _count(self, freed: Freed) -> None:
        self.deleted.pictures += freed.pictures
        self.deleted.freed += freed.size

    def _chunks(self, key: Column[str], due: ColumnElement[bool]) -> Iterator[Sequence[str]]:
        with self._engine.connect() as connection:
            return in_chunks(connection.scalars(select(key).where(due)).all(), _AT_ONCE)

    def _pages(self, query: Select[Any], time: Column[datetime], key: Column[str]) -> Iterator[Sequence[Row[Any]]]:
        """Yields pages of rows in order of time. Each page is a separate read, which starts after the last."""
        rest = query = query.order_by(time, key).limit(_AT_ONCE)
        while True:
            with self._engine.connect() as connection:
                page = connection.execute(rest).all()
            if not page:
                return
            yield page
            last_time, last_key = getattr(page[-1], time.name), getattr(page[-1], key.name)
            rest = query.where(time >= last_time, (time > last_time) | (key > last_key))


def _delete_unneeded(connection: Connection, keys: Collection[str]) -> list[Row[Any]]:
    index, unneeded = quarantined(connection), select(memes).where(memes.c.key.in_(keys), _UNNEEDED)
    rows = [row for row in connection.execute(unneeded) if not index.contains(row.picture, row.pdq)]
    lock_for_deletion(connection, [row.key for row in rows])
    delete_memes(connection, [row.key for row in rows])
    return rows
