"""Puts a batch's memes in clusters of copies, by leader clustering: a meme joins the first leader that it matches."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

from sqlalchemy import Connection, Row

from memesift.matching.copy_codes import codes_of, near_pairs, parse_codes
from memesift.matching.copy_index import CopyIndex
from memesift.matching.copy_rules import match_copy
from memesift.matching.label_rules import covers
from memesift.matching.rewording import Comparison, is_unreadable
from memesift.matching.words import overlap, skeleton
from memesift.review.cleared import is_cleared_with
from memesift.schema.meme import Meme, letters
from memesift.store import clusters
from memesift.store.memes import meme_of

_SHORTEST_TEXT = 20  # letters. Many people write "good morning" at once
_A_PHRASE = 12  # letters


class Grouping:
    """It searches when it is made, without the write lock. `save` then has only the newest clusters to compare."""

    def __init__(self, connection: Connection, posted: Sequence[Meme], flagged: Collection[str] = ()) -> None:
        """`flagged` are the keys of the memes that are not allowed."""
        index = clusters.LeaderIndex.of(connection)
        self._last = index.last
        self._joined: dict[str, int] = {}
        self._leaders: list[Meme] = []
        self._following: dict[str, int] = {}  # positions in `_leaders`
        self._better_leaders: dict[int, str] = {}
        self.started: set[int] = set()
        """The clusters that `save` has added."""
        wanted = sorted(filter(_can_be_a_raid, posted), key=is_unreadable)
        distinct, new_leaders = {meme.key: meme for meme in wanted}, CopyIndex()
        for (key, meme), rows in zip(distinct.items(), index.candidates(connection, [*distinct.values()]), strict=True):
            if row := next((row for row in rows if _takes(row, meme, key in flagged)), None):
                self._joined[key] = row.id
                # A leader whose words are unknown would take every caption on its template.
                if not row.is_cleared and is_unreadable(meme_of(row)) and meme.text and not is_unreadable(meme):
                    self._better_leaders.setdefault(row.id, key)
                continue
            following = (at for at in new_leaders.candidates(meme) if _is_copy(self._leaders[at], meme))
            self._following[key] = position = next(following, len(self._leaders))
            if position == len(self._leaders):
                self._leaders.append(meme)
                if len(self._joined) + len(self._following) < len(distinct):
                    new_leaders.add([(position, meme)])

    @property
    def lock_names(self) -> list[str]:
        """The names to lock before `save`, so that two batches do not each start a cluster for the same words.

        Copies with other words that are recorded at the same moment may start one each. Later ones join the oldest.
        """
        return [f"leader {skeleton(leader.text) or leader.key}" for leader in self._leaders]

    def save(self, connection: Connection) -> dict[str, int]:
        """Returns each meme's cluster by its key."""
        for cluster, key in self._better_leaders.items():
            clusters.set_leader(connection, cluster, key)
        ids = self._started_meanwhile(connection)
        new = [position for position in range(len(self._leaders)) if position not in ids]
        started = clusters.add(connection, [self._leaders[position].key for position in new])
        self.started, ids = set(started), ids | dict(zip(new, started, strict=True))
        return self._joined | {key: ids[position] for key, position in self._following.items()}

    def _started_meanwhile(self, connection: Connection) -> dict[int, int]:
        """Returns the cluster that another process has just started for each of the leaders that has one."""
        if not (rows := clusters.codes_after(connection, self._last) if self._leaders else []):
            return {}
        ours, theirs = b"".join(map(codes_of, self._leaders)), b"".join(row.codes for row in rows)
        near = [(position, rows[at].id) for position, at in near_pairs(parse_codes(ours), parse_codes(theirs))]
        leaders, found = clusters.leaders_of(connection, (cluster for _, cluster in near)), dict[int, int]()
        for position, cluster in near:
            if position not in found and cluster in leaders and _is_copy(leaders[cluster], self._leaders[position]):
                found[position] = cluster
        return found


def _can_be_a_raid(meme: Meme) -> bool:
    return meme.picture is not None or len(letters(*meme.typed)) >= _SHORTEST_TEXT


def _takes(cluster: Row[Any], meme: Meme, is_flagged: bool) -> bool:
    """A cleared raid takes no other wording, which could otherwise never be raised."""
    leader = meme_of(cluster)
    return (not cluster.is_cleared or is_cleared_with(leader, meme, is_flagged)) and _is_copy(leader, meme)


def _is_copy(leader: Meme, meme: Meme) -> bool:
    """Returns whether two memes have one picture and much the same words, if those are known. Captions do not count."""
    leader, meme = (replace(each, caption="") if each.picture else each for each in (leader, meme))
    if covers(leader, meme):
        return True
    if (match := match_copy(leader, meme)) != "likely" or is_unreadable(leader) or is_unreadable(meme):
        return match is not None
    common = overlap(leader.text, meme.text)
    return common.shared >= min(common.second / 2, _A_PHRASE) or Comparison(leader, meme).picture_says_the_same
