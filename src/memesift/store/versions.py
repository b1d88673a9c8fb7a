"""The tables of model versions, of the examples that each was trained on, and of promotions."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from heapq import merge
from itertools import pairwise
from typing import Any, Self

from sqlalchemy import ColumnElement, Connection, Engine, Row, func, insert, select, update
from sqlalchemy.exc import IntegrityError

from memesift.policies.untrained import untrained_card
from memesift.schema.card import STARTER, ModelCard
from memesift.schema.errors import BadInputError, HomeError, NoModelError
from memesift.schema.meme import TRAINING_SPLITS, Example
from memesift.schema.policy import HATE
from memesift.schema.version import Version
from memesift.store.audit_log import note
from memesift.store.database import writing
from memesift.store.memes import Memes
from memesift.store.policies import get_policy
from memesift.store.quarantines import quarantined
from memesift.store.tables import examples, memes, promotions, versions

_LATEST_PROMOTIONS = select(func.max(promotions.c.id)).group_by(promotions.c.policy)
_LIVE = select(*promotions.c["policy", "version"]).where(promotions.c.id.in_(_LATEST_PROMOTIONS))
_NEWEST_STARTER = select(versions.c.card).where(versions.c.number <= 0).order_by(versions.c.number).limit(1)


class Versions:
    """One policy's versions. Their numbers are unique in the home, so that each has an archive of its own name."""

    def __init__(self, engine: Engine, memes: Memes, policy: str = HATE) -> None:
        self._engine = engine
        self._memes = memes
        self.policy = policy
        self._its = versions.c.policy == policy
        self._untrained = [] if policy == HATE else [STARTER]  # it is live before any promotion, and has no row

    def of(self, policy: str) -> Self:
        """Returns another policy's versions, or raises `UnknownPolicyError`."""
        with self._engine.connect() as connection:
            return type(self)(self._engine, self._memes, get_policy(connection, policy).name)

    def all(self) -> list[Version]:
        """Returns the policy's versions, oldest first."""
        with self._engine.connect() as connection:
            stored = _oldest_first(connection, self._its)
            return [self._untrained_version(connection), *stored] if self._untrained else stored

    def stored(self) -> list[Version]:
        """Returns the versions of every policy that have an archive or had one, oldest first."""
        with self._engine.connect() as connection:
            return _oldest_first(connection)

    def get(self, version: str | None = None) -> Version:
        """Returns the named version, or by default the live one."""
        known = {each.version: each for each in self.all()}
        if (version := version or self.live()) is None:
            if known:
                raise BadInputError(f"No version is live. Make one live with: memesift models promote {[*known][-1]}")
            raise NoModelError
        if version not in known:
            if owner := next((each.card.policy for each in self.stored() if each.version == version), None):
                raise BadInputError(f"Version {version} belongs to the policy {owner}, not to {self.policy}.")
            holder = "This home" if self.policy == HATE else f"The policy {self.policy}"
            raise BadInputError(f"There is no version {version}. {holder} has: {', '.join(known) or 'none'}.")
        return known[version]

    def live(self) -> str | None:
        with self._engine.connect() as connection:
            return self._live(connection)

    def lineage(self) -> list[str]:
        """Returns the stack of promoted versions, with the live one last. A rollback returns to the one before it."""
        stack = [*self._untrained]
        for version, is_rollback in self._promotions():
            if not is_rollback:
                stack.append(version)
                continue
            stack.pop()
            while stack[-1] != version:  # it passed over pruned versions
                stack.pop()
        return stack

    def rolled_back(self) -> set[str]:
        """Returns the versions that a rollback replaced, and that nobody has made live since."""
        taken_down: set[str] = set()
        for (before, _), (version, is_rollback) in pairwise(self._promotions()):
            taken_down |= {before} if is_rollback else set()
            taken_down -= {version}
        return taken_down

    def next_version(self) -> str:
        with self._engine.connect() as connection:
            return str((connection.scalar(select(func.max(versions.c.number))) or 0) + 1)

    def with_fingerprint(self, fingerprint: str) -> str | None:
        with self._engine.connect() as connection:
            query = select(versions.c.number).where(self._its, versions.c.fingerprint == fingerprint)
            number = connection.scalar(query)
        return None if number is None else name_of(number)

    def add(self, version: Version, fingerprint: str, learnt_from: Sequence[Example]) -> None:
        """Adds a version and its examples. If it is live, the same transaction promotes it."""
        number = number_of(version.version)
        row = version.model_dump(mode="json", include={"sha256", "card", "reason", "pruned", "waiting"})
        example_rows = [
            {
                "position": at,
                "meme": each.meme.key,
                "violates": each.violates,
                "split": each.split,
                "source": each.source,
            }
            for at, each in enumerate(learnt_from)
        ]
        with writing(self._engine) as connection:
            connection.execute(
                insert(versions).values(number=number, policy=self.policy, fingerprint=fingerprint, **row)
            )
            if example_rows:
                try:
                    connection.execute(insert(examples).values(version=number), example_rows)
                except IntegrityError:
                    raise HomeError("One of its memes was forgotten while it trained. Train it again.") from None
            if version.live:
                self._promote(connection, version.version, rollback=False)

    def examples(self, version: str) -> list[Example]:
        """Returns a version's examples, except those that are in quarantine."""
        query = select(examples, memes).join(memes).where(examples.c.version == number_of(version)).order_by("position")
        with self._engine.connect() as connection:
            index = quarantined(connection)
            rows = [row for row in connection.execute(query) if not index.contains(row.picture, row.pdq)]
        return [Example(self._memes.from_row(row), row.violates, row.split, row.source) for row in rows]

    def learnt_what_is_forgotten(self) -> list[str]:
        query = select(versions.c.number).where(self._its, versions.c.learnt_erased).order_by(versions.c.number)
        with self._engine.connect() as connection:
            return list(map(name_of, connection.scalars(query)))

    def learnt_what_is_withdrawn(self, version: str) -> bool:
        """Returns whether a version was trained on a meme that has since been quarantined or forgotten."""
        if version in self.learnt_what_is_forgotten():
            return True
        query = select(memes.c.picture, memes.c.pdq).join_from(examples, memes)
        query = query.where(examples.c.version == number_of(version), examples.c.split.in_(TRAINING_SPLITS))
        with self._engine.connect() as connection:
            index = quarantined(connection)
            return any(index.contains(row.picture, row.pdq) for row in connection.execute(query))

    def make_live(self, version: str, *, rollback: bool = False) -> None:
        with writing(self._engine) as connection:
            self._promote(connection, version, rollback)

    def mark_pruned(self, version: str) -> None:
        with writing(self._engine) as connection:
            connection.execute(update(versions).where(versions.c.number == number_of(version)).values(pruned=True))
            note(connection, "version.pruned", version=version)

    def _live(self, connection: Connection) -> str | None:
        return _live_versions(connection).get(self.policy, STARTER if self._untrained else None)

    def _promotions(self) -> list[tuple[str, bool]]:
        """Returns each version that was made live, oldest first, and whether a rollback did that."""
        query = select(promotions).where(promotions.c.policy == self.policy).order_by(promotions.c.id)
        with self._engine.connect() as connection:
            return [(name_of(row.version or 0), row.rollback) for row in connection.execute(query)]

    def _promote(self, connection: Connection, version: str, rollback: bool) -> None:
        # A version that waits for approval was compared with the old live one, so it waits no longer.
        connection.execute(update(versions).where(self._its, versions.c.waiting).values(waiting=False))
        details: dict[str, Any] = {"version": version, "before": self._live(connection)}
        details |= {} if self.policy == HATE else {"policy": self.policy}
        note(connection, "version.rolled_back" if rollback else "version.promoted", **details)
        row = {"policy": self.policy, "version": None if version in self._untrained else number_of(version)}
        connection.execute(insert(promotions).values(**row, rollback=rollback, created_at=datetime.now(UTC)))

    def _untrained_version(self, connection: Connection) -> Version:
        starter = connection.scalar(_NEWEST_STARTER)
        card = untrained_card(get_policy(connection, self.policy), starter and ModelCard.model_validate(starter))
        live = self._live(connection) == STARTER
        return Version(version=STARTER, live=live, pruned=False, reason=None, sha256="", card=card)


def number_of(version: str) -> int:
    """Returns a version's number in the database. The first starter is 0, `starter-2` is -2, and so on."""
    return int(version.removeprefix(STARTER) or 0)


def name_of(number: int) -> str:
    return str(number) if number > 0 else f"{STARTER}{number or ''}"


def _live_versions(connection: Connection) -> dict[str, str]:
    """Returns the live version of each policy that has had a promotion."""
    return {policy: name_of(number or 0) for policy, number in connection.execute(_LIVE)}


def _oldest_first(connection: Connection, *conditions: ColumnElement[bool]) -> list[Version]:
    live = _live_versions(connection)
    rows = connection.execute(select(versions).where(*conditions).order_by(func.abs(versions.c.number))).all()
    later_starters = [_version(row, live) for row in rows if row.number < 0]
    others = [_version(row, live) for row in rows if row.number >= 0]
    return list(merge(others, later_starters, key=lambda each: each.card.created))


def _version(row: Row[Any], live: Mapping[str, str]) -> Version:
    name = name_of(row.number)
    return Version.model_validate({**row._mapping, "version": name, "live": name == live.get(row.policy)})
