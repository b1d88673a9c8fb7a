"""Puts a batch's memes in clusters of copies, by leader clustering: a meme joins the first leader that it matches."""

from collections.abc import Sequence

from sqlalchemy import Connection

from memesift.matching.copy_codes import codes_of, near_rows, parse_codes
from memesift.matching.copy_index import CopyIndex
from memesift.matching.copy_rules import match_copy
from memesift.matching.label_rules import covers
from memesift.schema.meme import Meme, letters
from memesift.store import clusters
from memesift.store.memes import meme_of

_SHORTEST_TEXT = 20  # letters. Many people write "good morning" at once


class Grouping:
    """It searches when it is made, without the write lock. `save` then has only the newest clusters to compare."""

    def __init__(self, connection: Connection, posted: Sequence[Meme]) -> None:
        index = clusters.LeaderIndex.of(connection)
        self._last = index.last
        self._joined: dict[str, int] = {}
        self._leaders: list[Meme] = []
        self._following: dict[str, int] = {}  # positions in `_leaders`
        self.started: set[int] = set()
        """The clusters that `save` has added."""
        distinct, new_leaders = {meme.key: meme for meme in posted if _can_be_a_raid(meme)}, CopyIndex()
        for key, meme in distinct.items():
            joined = (row.id for row in index.candidates(connection, meme) if _is_copy(meme_of(row), meme))
            if cluster := next(joined, None):
                self._joined[key] = cluster
                continue
            following = (at for at in new_leaders.candidates(meme) if _is_copy(self._leaders[at], meme))
            self._following[key] = position = next(following, len(self._leaders))
            if position == len(self._leaders):
                self._leaders.append(meme)
                if len(self._joined) + len(self._following) < len(distinct):
                    new_leaders.add([(position, meme)])

    def save(self, connection: Connection) -> dict[str, int]:
        """Returns each meme's cluster by its key. Under the write lock, two replicas cannot start the same one."""
        ids = self._started_meanwhile(connection)
        new = [position for position in range(len(self._leaders)) if position not in ids]
        started = clusters.add(connection, [self._leaders[position].key for position in new])
        self.started, ids = set(started), ids | dict(zip(new, started, strict=True))
        return self._joined | {key: ids[position] for key, position in self._following.items()}

    def _started_meanwhile(self, connection: Connection) -> dict[int, int]:
        """Returns the cluster that another process has just started for each of the leaders that has one."""
        if not (rows := clusters.added_after(connection, self._last) if self._leaders else []):
            return {}
        codes, found = parse_codes(b"".join(row.codes for row in rows)), {}
        for position, leader in enumerate(self._leaders):
            near = (rows[at] for at in near_rows(codes_of(leader), codes))
            if row := next((row for row in near if _is_copy(meme_of(row), leader)), None):
                found[position] = row.id
        return found


def _can_be_a_raid(meme: Meme) -> bool:
    return meme.picture is not None or len(letters(*meme.typed)) >= _SHORTEST_TEXT


def _is_copy(leader: Meme, meme: Meme) -> bool:
    return covers(leader, meme) or match_copy(leader, meme) is not None
