"""The altered copies of quarantined pictures. Each that is posted gets a row in `quarantines`, which hides it too.

Such a row covers only its own pixels, so that matches do not chain.
"""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

from sqlalchemy import Connection, Engine, Row, insert, select, update

from memesift.matching.copy_index import CopyIndex
from memesift.matching.copy_rules import Match, match_picture
from memesift.matching.hash_index import look_alike
from memesift.schema.meme import Meme, Picture
from memesift.store.concurrent_writes import require_exclusive
from memesift.store.database import execute_among
from memesift.store.quarantines import ACTIVE, BY_A_PERSON, quarantined
from memesift.store.table_index import TableIndex, proposed_rows
from memesift.store.tables import quarantines

HELD = quarantines.c.follows > 0, quarantines.c.held, ACTIVE
"""The conditions that a row awaits an admin."""

_WHO = "memesift"
_SIGNED = select(*quarantines.c["serial", "id", "picture", "pdq", "signature"]).where(ACTIVE)
_PICTURES = select(*quarantines.c["id", "picture", "pdq"])


class PictureMatch(NamedTuple):
    picture: Picture
    quarantine: int
    match: Match


class SignatureIndex(TableIndex):
    """The signatures of the pictures that people have put in quarantine."""

    rows = _SIGNED

    def __init__(self) -> None:
        super().__init__()
        self._copies = CopyIndex()

    def __len__(self) -> int:
        return len(self._copies)

    def add(self, rows: Sequence[Row[Any]]) -> None:
        self._copies.add_pictures((row.serial, row.signature) for row in rows)

    def matches(self, connection: Connection, pictures: Sequence[Picture]) -> list[PictureMatch]:
        signatures = [picture.signature for picture in pictures]
        proposed = proposed_rows(connection, _SIGNED, self._copies, self._copies.picture_candidates, signatures)
        return [
            PictureMatch(picture, row.id, match)
            for picture, rows in zip(pictures, proposed, strict=True)
            for row in rows
            if not is_decided(connection, row, picture) and (match := match_picture(row.signature, picture.signature))
        ]


class HiddenPictures:
    """The pictures in quarantine and their altered copies, including any that has never been stored."""

    def __init__(self, database: Connection | Engine) -> None:
        self._engine = database.engine
        self._stored = quarantined(database)
        with self._engine.connect() as connection:
            self._signatures = SignatureIndex.of(connection)

    def matches(self, meme: Meme) -> bool:
        if self._stored.matches(meme):
            return True
        if not (meme.picture and self._signatures):
            return False
        with self._engine.connect() as connection:
            return bool(self._signatures.matches(connection, [meme.picture]))


def is_decided(connection: Connection, quarantine: Row[Any], picture: Picture) -> bool:
    """Returns whether a picture needs no match: it is a tight copy of the quarantine's, or of one that was let go."""
    ended = connection.execute(_PICTURES.where(quarantines.c.follows == quarantine.id, ~ACTIVE))
    return any(
        row.picture == picture.digest or look_alike(row.pdq, picture.fingerprint) for row in (quarantine, *ended)
    )


def add(connection: Connection, found: Iterable[PictureMatch]) -> set[str]:
    """Adds a row for each new match with an active quarantine. Returns the digests of those pictures."""
    added = set()
    for picture, quarantine, match in found:
        own = quarantines.c.follows == quarantine, quarantines.c.picture == picture.digest
        is_active = connection.execute(_PICTURES.where(quarantines.c.id == quarantine, ACTIVE)).first()
        if not is_active or connection.execute(_PICTURES.where(*own)).first():
            continue
        if match == "certain" or not quarantined(connection).contains(picture.digest, picture.fingerprint):
            require_exclusive(connection)
            hashes = {"picture": picture.digest, "pdq": picture.fingerprint, "signature": picture.signature}
            row = {"follows": quarantine, "held": match == "likely", "who": _WHO, "created_at": datetime.now(UTC)}
            connection.execute(insert(quarantines), hashes | row)
            added.add(picture.digest)
    return added


def digests_of(connection: Connection, quarantine_id: int) -> set[str]:
    """Returns the digests of the altered copies that have matched a quarantine."""
    return set(connection.scalars(select(quarantines.c.picture).where(quarantines.c.follows == quarantine_id)))


def end_needless_holds(connection: Connection, who: str) -> None:
    """Ends the holds on the pictures that are now in quarantine for certain."""
    blocked = quarantined(connection, with_held=False)
    held = connection.execute(_PICTURES.where(*HELD)).all()
    end = update(quarantines).values(released_at=datetime.now(UTC), released_by=who)
    execute_among(connection, end, quarantines.c.id, (row.id for row in held if blocked.contains(row.picture, row.pdq)))


def set_scanned(connection: Connection, quarantine_id: int) -> None:
    connection.execute(update(quarantines).where(quarantines.c.id == quarantine_id).values(is_scanned=True))


def scan_all_again(connection: Connection) -> None:
    connection.execute(update(quarantines).where(ACTIVE, BY_A_PERSON).values(is_scanned=False))
