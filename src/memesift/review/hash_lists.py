"""Imports and removes hash lists, and brings the posts that they had decided up to date."""

from sqlalchemy import Connection, Engine

from memesift.matching.list_index import LARGEST_DISTANCE, ListIndex
from memesift.review.announcements import Events
from memesift.review.sweeps import Sweeps, schedule_sweep
from memesift.schema.errors import BadInputError, NotFoundError
from memesift.schema.hash_list import ListRule, StoredList
from memesift.schema.meme import PDQ_BYTES
from memesift.store import hash_lists
from memesift.store.audit_log import note
from memesift.store.database import writing
from memesift.store.meme_lookup import Reach
from memesift.store.policies import get_policy

MOST_HASHES = 10_000_000
"""The most in one list. Each takes about 100 bytes in every worker."""


class HashLists:
    def __init__(self, engine: Engine, events: Events) -> None:
        self._engine = engine
        self._sweeps = Sweeps(engine, events)

    def all(self) -> list[StoredList]:
        with self._engine.connect() as connection:
            return list(hash_lists.all_lists(connection).values())

    def hashes(self, name: str) -> bytes:
        """Returns a list's hashes, end to end."""
        with self._engine.connect() as connection:
            return hash_lists.hashes_of(connection, _get(connection, name).name)

    def save(self, rule: ListRule, hashes: bytes) -> StoredList:
        """Adds a list or replaces it, in one transaction. The memes that it no longer has are freed.

        A policy that escalates never blocks, so the action of its list is always `review`.
        """
        if not 0 <= rule.distance <= LARGEST_DISTANCE:
            raise BadInputError(f"The distance must be from 0 to {LARGEST_DISTANCE} bits.")
        if not 0 < len(hashes) <= MOST_HASHES * PDQ_BYTES:
            raise BadInputError(f"A list has 1 to {MOST_HASHES:,} hashes, and this has {len(hashes) // PDQ_BYTES:,}.")
        exact = ListIndex(hashes, distance=0)
        with writing(self._engine) as connection:
            if get_policy(connection, rule.policy).action == "escalate":
                rule = rule.model_copy(update={"action": "review"})
            before = hash_lists.all_lists(connection).get(rule.name)
            entries = hash_lists.entries_of(connection, [rule.name])
            dropped = [row for row in entries if row.distance > rule.distance or not exact.nearest(row.hash)]
            hash_lists.save_list(connection, rule, hashes)
            hash_lists.delete_entries(connection, (row.meme for row in dropped), rule.name)
            acts_anew = before and (before.policy, before.action) != (rule.policy, rule.action)
            sweeps = [
                schedule_sweep(connection, map(Reach.only, dropped), is_undo=True),
                schedule_sweep(connection, map(Reach.only, entries if acts_anew else []), is_undo=False),
            ]
            saved = _get(connection, rule.name)
            note(connection, "list.imported", list=saved.model_dump(mode="json"), replaced=before is not None)
        for sweep in sweeps:
            self._sweeps.begin(sweep)
        return saved

    def remove(self, name: str) -> StoredList:
        """Removes a list. Each post that it had blocked or held gets an event."""
        with writing(self._engine) as connection:
            removed = _get(connection, name)
            sweep = schedule_sweep(connection, map(Reach.only, hash_lists.entries_of(connection, [name])), is_undo=True)
            hash_lists.delete_list(connection, name)
            note(connection, "list.removed", list=removed.model_dump(mode="json"))
        self._sweeps.begin(sweep)
        return removed


def _get(connection: Connection, name: str) -> StoredList:
    if found := hash_lists.all_lists(connection).get(name):
        return found
    raise NotFoundError(f"There is no hash list {name[:60]!r}. See: memesift lists list")
