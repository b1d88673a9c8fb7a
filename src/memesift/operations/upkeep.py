"""Runs a round of upkeep: deletes what has expired, and then more if the home is over its disk cap."""

import threading
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import NamedTuple

from memesift.home import Home
from memesift.operations.retention import Retention, Steps
from memesift.store.database import PAUSE
from memesift.store.scratch import remove_abandoned
from memesift.store.sqlite import DATABASE

GIGABYTE = 10**9


class Round(NamedTuple):
    posts: int
    pictures: int
    """The numbers of posts and of pictures that were deleted."""
    evicted: bool
    """Whether anything was deleted early to get under the cap."""
    used_gb: float
    over_cap: bool


class Upkeep:
    def __init__(self, home: Home) -> None:
        self._retention = partial(Retention, home.engine, home.memes, home.events, home.files)
        self._events = home.events
        self._database = home.maintenance
        self._blobs = home.blobs
        self._settings = home.settings
        self._cap = int(home.settings.max_disk_gb * GIGABYTE)

    def run(self, stopping: threading.Event | None = None) -> Round:
        """Runs one round. The caller holds the lock `UPKEEP`. Setting `stopping` leaves the rest to the next round."""
        retention, stopping = self._retention(), stopping or threading.Event()
        remove_abandoned(self._settings.home)  # a killed backup or export has copies of memes that may have expired

        def take(steps: Steps) -> None:
            while not stopping.is_set() and next(steps, False) is None:
                stopping.wait(PAUSE)

        take(self._expire(retention))
        in_time, used = retention.deleted.posts + retention.deleted.freed, self.used()
        if used > self._cap:
            take(self._evict(retention, used - self._cap))
            used = self.used()
        deleted = retention.deleted
        if deleted.posts:
            self._database.empty_the_log(tries=1)
        return Round(
            deleted.posts, deleted.pictures, deleted.posts + deleted.freed > in_time, used / GIGABYTE, used > self._cap
        )

    def used(self) -> int:
        """Returns the bytes in use. The database counts by its used pages, as deleting does not shrink its file."""
        files = (each.size for each in self._blobs.under("") if not each.name.startswith(DATABASE))
        return sum(files) + self._database.in_use()

    def _expire(self, retention: Retention) -> Steps:
        settings = self._settings
        waiting, blocked = _ago(settings.keep_days), _ago(settings.blocked_retention_days)
        yield from retention.finish_moves()
        yield from retention.expire_tasks()
        yield from retention.expire_pictures(waiting, blocked)
        yield from retention.expire_posts(_ago(settings.retention_days), blocked)
        yield from retention.expire_undone_raid_labels()
        yield from retention.remove_stray_pictures(waiting)
        retention.delete_stray_features(_ago(settings.retention_days))
        while not settings.webhook_url and self._events.drop_some_old():
            yield

    def _evict(self, retention: Retention, excess: int) -> Steps:
        """Frees `excess` bytes, starting with the data that is least useful."""
        deleted, rows = retention.deleted, self._database.in_use()
        wanted = deleted.freed + excess
        yield from retention.evict("candidate", wanted)
        yield from retention.evict("sample", wanted)
        if deleted.freed < wanted:
            retention.delete_stray_features(datetime.now(UTC))
        yield from retention.evict("flagged", wanted)
        if not rows:  # the database is no part of the cap, so deleting posts would make no room
            return
        posts = retention.expire_posts(_ago(self._settings.keep_days), _ago(self._settings.blocked_retention_days))
        while deleted.freed + rows - self._database.in_use() < wanted and next(posts, False) is None:
            yield


def _ago(days: float) -> datetime:
    return datetime.now(UTC) - timedelta(days=days)
