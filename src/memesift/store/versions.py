"""The tables of model versions, of the examples that each was trained on, and of promotions."""

from collections.abc import Sequence
from datetime import UTC, datetime
from heapq import merge
from itertools import pairwise
from typing import Any

from sqlalchemy import Connection, Engine, Row, func, insert, select, update
from sqlalchemy.exc import IntegrityError

from memesift.schema.card import STARTER
from memesift.schema.errors import BadInputError, HomeError, NoModelError
from memesift.schema.meme import TRAINING_SPLITS, Example
from memesift.schema.version import Version
from memesift.store.audit_log import note
from memesift.store.database import writing
from memesift.store.memes import Memes
from memesift.store.quarantines import quarantined
from memesift.store.tables import examples, memes, promotions, versions


class Versions:
    def __init__(self, engine: Engine, memes: Memes) -> None:
        self._engine = engine
        self._memes = memes

    def all(self) -> list[Version]:
        """Returns all versions, oldest first."""
        live = self.live()
        with self._engine.connect() as connection:
            rows = connection.execute(select(versions).order_by(func.abs(versions.c.number))).all()
        later_starters = [_version(row, live) for row in rows if row.number < 0]
        others = [_version(row, live) for row in rows if row.number >= 0]
        return list(merge(others, later_starters, key=lambda each: each.card.created))

    def get(self, version: str | None = None) -> Version:
        """Returns the named version, or by default the live one."""
        known = {each.version: each for each in self.all()}
        if (version := version or self.live()) is None:
            if known:
                raise BadInputError(f"No version is live. Make one live with: memesift models promote {[*known][-1]}")
            raise NoModelError
        if version not in known:
            raise BadInputError(f"There is no version {version}. This home has: {', '.join(known) or 'none'}.")
        return known[version]

    def live(self) -> str | None:
        with self._engine.connect() as connection:
            return _live(connection)

    def lineage(self) -> list[str]:
        """Returns the stack of promoted versions, with the live one last. A rollback returns to the one before it."""
        stack: list[str] = []
        with self._engine.connect() as connection:
            for row in connection.execute(select(promotions).order_by(promotions.c.id)):
                if not row.rollback:
                    stack.append(name_of(row.version))
                    continue
                stack.pop()
                while stack[-1] != name_of(row.version):  # it passed over pruned versions
                    stack.pop()
        return stack

    def rolled_back(self) -> set[str]:
        """Returns the versions that a rollback replaced, and that nobody has made live since."""
        taken_down: set[str] = set()
        with self._engine.connect() as connection:
            for before, row in pairwise(connection.execute(select(promotions).order_by(promotions.c.id))):
                taken_down |= {name_of(before.version)} if row.rollback else set()
                taken_down -= {name_of(row.version)}
        return taken_down

    def next_version(self) -> str:
        with self._engine.connect() as connection:
            return str((connection.scalar(select(func.max(versions.c.number))) or 0) + 1)

    def with_fingerprint(self, fingerprint: str) -> str | None:
        with self._engine.connect() as connection:
            number = connection.scalar(select(versions.c.number).where(versions.c.fingerprint == fingerprint))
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
            connection.execute(insert(versions).values(number=number, fingerprint=fingerprint, **row))
            if example_rows:
                try:
                    connection.execute(insert(examples).values(version=number), example_rows)
                except IntegrityError:
                    raise HomeError("One of its memes was forgotten while it trained. Train it again.") from None
            if version.live:
                _promote(connection, version.version, rollback=False)

    def examples(self, version: str) -> list[Example]:
        """Returns a version's examples, except those that are in quarantine."""
        query = select(examples, memes).join(memes).where(examples.c.version == number_of(version)).order_by("position")
        with self._engine.connect() as connection:
            index = quarantined(connection)
            rows = [row for row in connection.execute(query) if not index.contains(row.picture, row.pdq)]
        return [Example(self._memes.from_row(row), row.violates, row.split, row.source) for row in rows]

    def learnt_what_is_forgotten(self) -> list[str]:
        query = select(versions.c.number).where(versions.c.learnt_erased).order_by(versions.c.number)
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
            _promote(connection, version, rollback)

    def mark_pruned(self, version: str) -> None:
        with writing(self._engine) as connection:
            connection.execute(update(versions).where(versions.c.number == number_of(version)).values(pruned=True))
            note(connection, "version.pruned", version=version)


def number_of(version: str) -> int:
    """Returns a version's number in the database. The first starter is 0, `starter-2` is -2, and so on."""
    return int(version.removeprefix(STARTER) or 0)


def name_of(number: int) -> str:
    return str(number) if number > 0 else f"{STARTER}{number or ''}"


def _live(connection: Connection) -> str | None:
    number = connection.scalar(select(promotions.c.version).order_by(promotions.c.id.desc()).limit(1))
    return None if number is None else name_of(number)


def _promote(connection: Connection, version: str, rollback: bool) -> None:
    # A version that waits for approval was compared with the old live one, so it waits no longer.
    connection.execute(update(versions).where(versions.c.waiting).values(waiting=False))
    note(
        connection, "version.rolled_back" if rollback else "version.promoted", version=version, before=_live(connection)
    )
    connection.execute(
        insert(promotions).values(version=number_of(version), rollback=rollback, created_at=datetime.now(UTC))
    )


def _version(row: Row[Any], live: str | None) -> Version:
    name = name_of(row.number)
    return Version.model_validate({**row._mapping, "version": name, "live": name == live})
