"""Searches the indexes for the labelled memes, listed hashes and quarantined pictures that new memes resemble."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from types import SimpleNamespace
from typing import NamedTuple, Self, TypeVar

from sqlalchemy import Connection, Engine, func, select

from memesift.matching.copy_rules import Match
from memesift.review.overrides import findings_on, labels_on
from memesift.review.status import Status, for_posts
from memesift.review.sweeps import schedule_sweep
from memesift.schema.meme import Meme
from memesift.store import hash_lists, matches
from memesift.store.concurrent_writes import write_concurrently
from memesift.store.meme_lookup import Reach
from memesift.store.original_index import OriginalIndex
from memesift.store.policies import all_policies
from memesift.store.policy_verdicts import pack
from memesift.store.quarantine_copies import PictureMatch, SignatureIndex
from memesift.store.quarantines import quarantine_check
from memesift.store.tables import hash_lists as lists
from memesift.store.tables import originals, quarantines
from memesift_client.replies import Verdict

T = TypeVar("T")

_TRIES = 2  # before the search is made under the lock
_NEWEST = (
    func.max(originals.c.id),
    func.max(quarantines.c.serial),
    func.max(lists.c.imported_at),
    func.count(lists.c.name),
)
_VERSION = select(*(select(each).scalar_subquery() for each in _NEWEST))


class _OutdatedError(Exception):
    pass


class Resemblances(NamedTuple):
    """What the indexes hold for some memes."""

    version: tuple[object, ...]
    """It changes whenever an index gains something."""
    matches: dict[matches.Pair, Match]
    listed: dict[tuple[str, str], hash_lists.Entry]
    """By the meme's key and the list's name."""
    quarantined: list[PictureMatch]

    def only(self, wanted: Sequence[Meme]) -> Self:
        keys, pictures = {meme.key for meme in wanted}, {meme.picture for meme in wanted}
        return self._replace(
            matches={pair: match for pair, match in self.matches.items() if pair[0] in keys},
            listed={pair: entry for pair, entry in self.listed.items() if pair[0] in keys},
            quarantined=[each for each in self.quarantined if each.picture in pictures],
        )


def find_resemblances(connection: Connection, wanted: Sequence[Meme]) -> Resemblances:
    version = _version(connection)  # first, so that anything which the indexes then miss has changed it
    distinct = {meme.key: meme for meme in reversed(wanted)}
    pictures = {key: meme.picture for key, meme in distinct.items() if meme.picture}
    labelled, hidden = OriginalIndex.of(connection), SignatureIndex.of(connection)
    in_lists = hash_lists.list_search(connection)
    return Resemblances(
        version,
        labelled.matches(connection, [*distinct.values()]),
        {(key, name): entry for key, picture in pictures.items() for name, entry in in_lists(picture).items()},
        hidden.matches(connection, [*pictures.values()]),
    )


def statuses_of_new_posts(
    connection: Connection, posts: Sequence[tuple[Meme, Verdict]], found: Resemblances
) -> list[Status]:
    """Returns the status that each post will have once it is stored. Each has the verdict of the models alone."""
    wanted, policies, quarantine_of = (
        [meme for meme, _ in posts],
        all_policies(connection),
        quarantine_check(connection),
    )
    findings, statuses = findings_on(connection, {meme.key for meme in wanted}, found.matches, found.listed), []
    for (meme, verdict), given in zip(posts, labels_on(connection, wanted), strict=True):
        degrees = {quarantine_of(meme), *(each.match for each in found.quarantined if each.picture == meme.picture)}
        quarantine: Match | None = "certain" if "certain" in degrees else "likely" if "likely" in degrees else None
        decisions = pack(verdict.policies, verdict.policies)
        post = SimpleNamespace(id=None, ref=verdict.ref, policies=decisions, created_at=datetime.now(UTC))
        statuses.append(for_posts(given, findings[meme.key], policies, quarantine)(post))
    return statuses


def write_with_resemblances(
    engine: Engine, wanted: Sequence[Meme], found: Resemblances | None, work: Callable[[Connection, Resemblances], T]
) -> T:
    """Runs `work` as `write_concurrently` does, with resemblances that are complete while its transaction lasts.

    So no copy is missed: a label is either in the index now, or is given later and its scan finds the stored meme. If
    an index has changed since `found`, the search is repeated without the lock, as a large import takes long to index.
    """

    def if_current(known: Resemblances, connection: Connection) -> T:
        if known.version != _version(connection):
            raise _OutdatedError
        return work(connection, known)

    for _ in range(_TRIES):
        if found is None:
            with engine.connect() as connection:
                found = find_resemblances(connection, wanted)
        with suppress(_OutdatedError):
            return write_concurrently(engine, partial(if_current, found))
        found = None
    return write_concurrently(engine, lambda connection: work(connection, find_resemblances(connection, wanted)))


def save_resemblances(connection: Connection, found: Resemblances, seen_before: Sequence[Meme]) -> None:
    """Stores the matches and the lists' entries. They also decide the earlier posts of the memes `seen_before`."""
    changed = matches.save(connection, found.matches) | hash_lists.add_entries(connection, found.listed)
    schedule_sweep(connection, (Reach.only(meme) for meme in seen_before if meme.key in changed), is_undo=False)


def _version(connection: Connection) -> tuple[object, ...]:
    return tuple(connection.execute(_VERSION).one())
