"""The `memes` table, with one row for each distinct meme, and the pictures of those that are kept."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from itertools import count
from typing import Any, Literal

from sqlalchemy import Connection, Engine, Row, bindparam, exists, select, update

from memesift.inputs.memes import make_meme, picture_text, with_reading
from memesift.inputs.pictures import known_picture, read_again
from memesift.matching.copy_codes import codes_of
from memesift.matching.label_rules import words_lookup
from memesift.schema.errors import NotFoundError
from memesift.schema.meme import Meme, Picture, PictureText
from memesift.store import originals
from memesift.store.bulk_inserts import insert_new_rows
from memesift.store.concurrent_writes import require_exclusive
from memesift.store.database import among, writing
from memesift.store.files import PictureFiles
from memesift.store.quarantines import quarantined
from memesift.store.rising_numbers import RisingNumbers
from memesift.store.tables import labels, memes
from memesift.store.text_search import add_texts, replace_text

KeptFor = Literal["training", "candidate", "flagged", "sample", "report", "nothing"]
"""Why a picture is kept. `training` lasts while a label or a version needs it, and `nothing` awaits deletion."""

MEME_COLUMNS = memes.c[
    "text", "caption", "reading", "unreadable", "reader", "picture", "pdq", "view_count", "signature"
]
"""The columns that `meme_of` needs."""
SERIALS = RisingNumbers(memes.c.serial, tag=1)

_MEMES = select(memes)
_KEPT_FROM_DELETION = _MEMES.with_for_update(read=True, key_share=True)  # many batches may hold this on one row
_KEPT = select(memes.c.key).where(memes.c.kept_for != "nothing")
_WITHOUT_A_FINGERPRINT = select(*memes.c["key", "picture"]).where(memes.c.pdq.is_(None))
_CHANGE = update(memes).where(memes.c.key == bindparam("meme"))
_KEEP = _CHANGE.where(memes.c.kept_for.is_(None) | (memes.c.kept_for == "nothing"))
_FOR_TRAINING = _CHANGE.values(kept_for="training")


class Memes:
    def __init__(self, engine: Engine, pictures: PictureFiles) -> None:
        self._engine = engine
        self._pictures = pictures

    def from_the_store(self, meme: Meme) -> Meme:
        """Returns a meme whose picture is stored, with its pixels read from there when they are needed."""
        if meme.picture is None:
            return meme
        return replace(meme, picture=read_again(meme.picture, partial(self._pictures.get, meme.picture.digest)))

    def has_picture_stored(self, meme: Meme) -> bool:
        """Returns whether the meme's picture is stored. It is true of a meme that has none."""
        return meme.picture is None or self._pictures.has(meme.picture.digest)

    def have_pictures_stored(self, wanted: Iterable[Meme]) -> list[bool]:
        return self._pictures.blobs.each(self.has_picture_stored, wanted)

    def image(self, meme: Meme) -> bytes | None:
        return self._pictures.get(meme.picture.digest) if meme.picture and self.has_picture_stored(meme) else None

    def get(self, key: str) -> Meme:
        with self._engine.connect() as connection:
            if row := connection.execute(select(memes).where(memes.c.key == key)).first():
                return self.from_row(row)
        raise NotFoundError("No meme has that id.")

    def among(self, keys: Iterable[str]) -> dict[str, Meme]:
        """Returns those of these memes that are stored, by key and in the order of their keys."""
        with self._engine.connect() as connection:
            rows = among(connection, _MEMES, memes.c.key, keys)
        return {row.key: self.from_row(row) for row in sorted(rows, key=lambda row: row.key)}

    def from_row(self, row: Row[Any]) -> Meme:
        """Builds a meme from a row with `MEME_COLUMNS`. Its picture is read from the store when it is needed."""
        return meme_of(row, partial(self._pictures.get, row.picture))

    def reading(self, digest: str, reader: str) -> PictureText | None:
        """Finds what this reader has read in the picture, on any meme that is stored."""
        query = select(memes).where(memes.c.picture == digest, memes.c.reader == reader).limit(1)
        with self._engine.connect() as connection:
            row = connection.execute(query).first()
        return _reading_of(row) if row else None

    def save_readings(self, read: Sequence[Meme]) -> None:
        """Stores the memes' readings. It ignores memes that have been erased meanwhile."""
        if read:
            with writing(self._engine) as connection:
                _update(connection, read)


def meme_of(row: Row[Any], read_file: Callable[[], bytes] = bytes) -> Meme:
    """Builds a meme from a row with `MEME_COLUMNS`. Without `read_file` it can be matched, but has no pixels."""
    picture = known_picture(read_file, row.picture, row.pdq, row.view_count, row.signature) if row.picture else None
    meme, reading = make_meme(picture, row.text, row.caption), _reading_of(row)
    return with_reading(meme, reading) if reading else meme


def label_words_lookup(meme: Meme) -> str | None:
    """Returns the `words_lookup` to store with a violating label, or None if the meme was sent with any words."""
    return None if meme.typed else words_lookup(meme)


def add_memes(connection: Connection, seen: Sequence[Meme]) -> set[str]:
    """Adds the memes that are new, and returns their keys. A stored one may gain a reading or a signature."""
    distinct, serials = {meme.key: meme for meme in reversed(seen)}, _new_serials(connection)
    rows = [_as_row(meme) | _matching_columns(meme, next(serials)) for meme in distinct.values()]
    added = {key for [key] in insert_new_rows(connection, memes, rows)}
    add_texts(connection, [meme for key, meme in distinct.items() if key in added])
    stored = (meme.picture for key, meme in distinct.items() if key not in added and meme.picture)
    plain = {each.digest: each.plain_fingerprint for each in stored if each.plain_fingerprint}
    set_missing_fingerprints(connection, plain)
    _update(connection, [meme for meme in seen if meme.key not in added or meme is not distinct[meme.key]])
    return added


def set_missing_signatures(connection: Connection, pictures: Iterable[Picture]) -> None:
    """Gives the memes on these newly decoded pictures the fingerprints and signatures that they lack."""
    by_digest = {picture.digest: picture for picture in pictures}
    set_missing_fingerprints(connection, {digest: picture.fingerprint for digest, picture in by_digest.items()})
    rows = among(connection, _MEMES, memes.c.picture, by_digest)
    _update(connection, [replace(meme_of(row), picture=by_digest[row.picture]) for row in rows])


def set_missing_fingerprints(connection: Connection, by_digest: Mapping[str, bytes | None]) -> None:
    if lacking := among(connection, _WITHOUT_A_FINGERPRINT, memes.c.picture, by_digest):
        require_exclusive(connection)
        connection.execute(_CHANGE, [{"meme": row.key, "pdq": by_digest[row.picture]} for row in lacking])


def keep_for_training(connection: Connection, kept: Sequence[Meme]) -> None:
    if kept:
        add_memes(connection, kept)
        rows = [{"meme": meme.key, "view_count": _view_count(meme)} for meme in kept]
        connection.execute(_FOR_TRAINING.values(kept_at=datetime.now(UTC)), rows)


def keep(connection: Connection, meme: Meme, reason: KeptFor) -> bool:
    """Marks a meme as kept. Returns True if it was not kept before, in which case its picture must be stored."""
    return connection.execute(_KEEP, {"meme": meme.key, "kept_for": reason, "kept_at": datetime.now(UTC)}).rowcount == 1


def stop_keeping(connection: Connection, key: str) -> None:
    """Marks a meme's picture to be deleted by the next round of upkeep."""
    connection.execute(_CHANGE, {"meme": key, "kept_for": "nothing"})


def kept_among(connection: Connection, wanted: Sequence[Meme]) -> set[str]:
    """Returns the keys of those memes whose pictures are kept."""
    return {row.key for row in among(connection, _KEPT, memes.c.key, (meme.key for meme in wanted))}


def has_picture_kept(connection: Connection, meme: Meme) -> bool:
    """Returns whether a row keeps the meme's picture, so that it is stored. It is true of a meme that has none."""
    if meme.picture is None:
        return True
    keeping = exists().where(memes.c.picture == meme.picture.digest, memes.c.kept_for.is_not(None))
    return bool(connection.scalar(select(keeping))) and not quarantined(connection).matches(meme)


def _update(connection: Connection, seen: Sequence[Meme]) -> None:
    """Stores newer readings and missing signatures.

    A reading that names no reader was copied from another picture, and never replaces one.
    """
    readings = {meme.key: meme.reading for meme in seen if meme.reading}
    signatures = {meme.key: meme.picture.signature for meme in seen if meme.picture and meme.picture.signature}
    keys = {meme.key for meme in seen}
    if len(rows := among(connection, _KEPT_FROM_DELETION, memes.c.key, keys)) < len(keys):
        require_exclusive(connection)  # upkeep has just deleted one, which a second try will add again
    for row in rows:
        reading, signature = readings.get(row.key), row.signature or signatures.get(row.key)
        if reading and row.reading is not None and not (reading.reader and reading != _reading_of(row)):
            reading = None
        if not (reading or row.codes is None or signature != row.signature):
            continue
        require_exclusive(connection)  # it changes which labels apply to the meme
        meme = with_reading(meme_of(row), reading) if reading else meme_of(row)
        meme = replace(meme, picture=meme.picture and replace(meme.picture, signature=signature))
        columns = _matching_columns(meme, next(_new_serials(connection))) | (_reading_columns(meme) if reading else {})
        connection.execute(update(memes).where(memes.c.key == row.key).values(columns))
        originals.renew(connection, row.key)
        if reading:
            its_labels = update(labels).where(labels.c.meme == row.key, labels.c.violates)
            connection.execute(its_labels.values(words_lookup=label_words_lookup(meme)))
            replace_text(connection, meme)


def _new_serials(connection: Connection) -> Iterator[int]:
    """Counts on from the time in microseconds, so that the serial of a meme that was just erased is not given again."""
    SERIALS.begin_adding(connection)
    return count(max(SERIALS.highest(connection) + 1, time.time_ns() // 1000))


def _matching_columns(meme: Meme, serial: int) -> dict[str, object]:
    return {"signature": meme.picture.signature if meme.picture else None, "codes": codes_of(meme), "serial": serial}


def _reading_of(row: Row[Any]) -> PictureText | None:
    return None if row.reading is None else picture_text(row.reading, row.unreadable, row.reader)


def _reading_columns(meme: Meme) -> dict[str, object]:
    reading = meme.reading
    return {
        "reading": reading.as_read if reading else None,
        "unreadable": bool(reading and reading.unreadable),
        "reader": reading.reader if reading else None,
        "words_lookup": words_lookup(meme),
    }


def _view_count(meme: Meme) -> int:
    return meme.picture.view_count if meme.picture else 1


def _as_row(meme: Meme) -> dict[str, object]:
    return {
        "key": meme.key,
        "lookup": meme.lookup,
        "text": meme.text_as_sent,
        "caption": meme.caption_as_sent,
        **_reading_columns(meme),
        "picture": meme.picture.digest if meme.picture else None,
        "pdq": meme.picture.fingerprint if meme.picture else None,
        "view_count": _view_count(meme),
        "created_at": datetime.now(UTC),
    }
