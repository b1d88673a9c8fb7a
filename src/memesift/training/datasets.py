"""Reads the rows of data files, and stores them in a home as examples."""

import hashlib
import logging
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

from memesift.home import Home
from memesift.inputs.datafile import BadRow, Row, Rows
from memesift.inputs.readings import NO_READER, MemeReader
from memesift.registry.archive import sha256
from memesift.schema.card import DataFile
from memesift.schema.errors import BadInputError, MissingPictureError
from memesift.schema.meme import Example, Meme
from memesift.schema.policy import word_for_violating
from memesift.scoring.progress import track
from memesift.store.kept_files import Upload
from memesift.store.memes import keep_for_training
from memesift.store.quarantine_copies import HiddenPictures

log = logging.getLogger(__name__)

# Scraped sets often lack a few pictures. A larger share than this means a wrong folder or a broken download.
_MISSING_PICTURES_ALLOWED = 0.01


def keep_examples(home: Home, examples: Sequence[Example], rows: Sequence[Row]) -> list[Example]:
    """Stores each example's meme for training, with the picture from the row that it was made from."""
    keep_rows(home, rows)
    return [replace(each, meme=home.memes.from_the_store(row.meme)) for each, row in zip(examples, rows, strict=True)]


def read_labelled(
    home: Home, rows: Rows, check: Callable[[Meme], object], skip_bad_rows: bool
) -> tuple[list[Row], DataFile]:
    """Returns the rows that can be used. Nothing is stored, so a file that is refused leaves no trace."""
    read, bad = [], []
    for row in track(rows.checked(check, home.reader), f"Reading {rows.path.name}", len(rows)):
        if isinstance(row, BadRow):
            log.warning("%s", row)
            bad.append(row)
        else:
            read.append(row.on_disk())
    only_pictures = all(isinstance(row.error, MissingPictureError) for row in bad)
    if not (skip_bad_rows or (only_pictures and len(bad) <= _MISSING_PICTURES_ALLOWED * len(rows))):
        raise BadInputError(
            f"{len(bad)} of the {len(rows)} rows of {rows.path} cannot be used. Mend them, or pass --skip-bad-rows."
        )
    barred = home.quarantines.pictures()
    usable = [row for row in read if not is_barred(barred, rows, row)]
    violates, left_out = sum(bool(row.violates) for row in usable), len(rows) - len(usable)
    violating = word_for_violating(rows.reader.layout.policy)
    log.info("%s: %d memes, %d %s, %d left out", rows.path, len(usable), violates, violating, left_out)
    return usable, describe_file(rows, left_out)


def uploads_of(rows: Sequence[Row]) -> list[Upload]:
    return [Upload(row.meme, row.read_image) for row in rows]


def is_barred(quarantined: HiddenPictures, rows: Rows, row: Row) -> bool:
    if barred := quarantined.matches(row.meme):
        log.warning("%s: The picture is in quarantine, so the row is left out.", rows.reader.where(row.line, row.id))
    return barred


def read_lazily(rows: Rows, check: Callable[[Meme], object], reader: MemeReader = NO_READER) -> list[Row]:
    """Returns the rows that can be used, with their pictures left where they are, and logs the others."""
    usable = []
    for row in track(rows.checked(check, reader), f"Reading {rows.path.name}", len(rows)):
        if isinstance(row, BadRow):
            log.warning("%s", row)
        else:
            usable.append(row.on_disk())
    if not usable:
        raise BadInputError(f"No row of {rows.path} can be used.")
    return usable


def keep_rows(home: Home, rows: Sequence[Row]) -> None:
    """Stores the rows' memes for training. Upkeep deletes one after `keep_days`, unless a version uses it by then."""
    with home.files.writing(uploads_of(rows)) as (connection, _):
        keep_for_training(connection, [row.meme for row in rows])


def describe_file(rows: Rows, skipped: int) -> DataFile:
    name, digest = (
        (rows.path.resolve().name, _sha256_of_folder(rows)) if rows.is_folder else (rows.path.name, sha256(rows.path))
    )
    return DataFile(name=name, sha256=digest, rows=len(rows), skipped=skipped)


def _sha256_of_folder(rows: Rows) -> str:
    """Hashes the path and the content of each picture that can be read."""
    digest = hashlib.sha256()
    for name in (str(record.cells["img"]) for record in rows.records):
        with suppress(OSError):
            if (rows.path / name).is_file():
                digest.update(os.fsencode(f"{sha256(rows.path / name)}  {name}\n"))
    return digest.hexdigest()
