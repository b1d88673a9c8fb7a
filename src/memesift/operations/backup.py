"""Backs up a home to one ZIP file, and restores it."""

import logging
import os
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

from pydantic import BaseModel, ValidationError

from memesift import __version__
from memesift.home import UPKEEP, Home
from memesift.registry.model_store import LOCK, verified_archive
from memesift.schema.errors import BadInputError, HomeError, ModelError
from memesift.schema.settings import FILE_NAME, Settings
from memesift.store.blobs import make_private
from memesift.store.database import REVISION
from memesift.store.files import ARCHIVES, PICTURES, QUARANTINE, digest_of
from memesift.store.scratch import scratch_folder
from memesift.store.sqlite import DATABASE, copy_read_only

log = logging.getLogger(__name__)

_FORMAT = 1
_AT_ONCE = 32  # pictures in memory
_MANIFEST = "backup.json"
_OPERATORS_FILES = (FILE_NAME, "policy.md")
_JUDGE_KEY = re.compile(rb"""(?im)^[ \t#]*["']?judge_key["']?[ \t]*=[ \t]*(?s:("{3}|'{3}).*?\1)?.*""")


class Formats(BaseModel):
    """The fields that the manifest of any later release is sure to have."""

    format: int
    revision: int
    """The database's schema revision."""


class Backup(Formats):
    memesift: str
    created: datetime
    live: str | None
    archives: int
    pictures: int
    quarantined: int
    """How many of the pictures are in quarantine."""


def back_up(home: Home, path: Path) -> Backup:
    """Saves a snapshot of the database and the files that it names. Scoring and labelling go on meanwhile."""
    _check_is_outside(path, home.settings)
    with home.lock(UPKEEP), scratch_folder(path.parent, home.settings.home) as folder:
        (written := folder / "backup.zip").touch(0o600)
        with written.open("wb") as file:
            with zipfile.ZipFile(file, "w", strict_timestamps=False) as target:
                backup = _write(home, folder, target)
            file.flush()
            os.fsync(file)
        written.replace(path)
    home.audit_log.add("home.backed_up", file=path.name)
    return backup


def is_read_only(settings: Settings) -> bool:
    places = (settings.home, settings.home / DATABASE)
    return any(each.exists() and not os.access(each, os.W_OK, effective_ids=True) for each in places)


def back_up_read_only(settings: Settings, path: Path) -> Backup:
    """Backs up a home without writing to it, so its audit log does not record the backup."""
    _check_is_outside(path, settings)
    with _writable_copy(settings, path.parent) as home:
        return back_up(home, path)


@contextmanager
def _writable_copy(settings: Settings, parent: Path) -> Iterator[Home]:
    """Yields a writable temporary home, with a copy of this one's database and links to its files."""
    with scratch_folder(parent, settings.home) as folder:
        if not settings.database_url:
            copy_read_only(settings.home / DATABASE, folder / DATABASE)
        for name in (*_OPERATORS_FILES, *(() if settings.storage_url else (PICTURES, QUARANTINE, ARCHIVES))):
            if (original := settings.home / name).exists():
                (folder / name).symlink_to(original.absolute())
        with closing(Home(settings.model_copy(update={"home": folder}))) as home:
            yield home


def _check_is_outside(path: Path, settings: Settings) -> None:
    if path.resolve().is_relative_to(settings.home):
        raise BadInputError("A backup would be lost with the home that it is in. Put it somewhere else.")


def restore(settings: Settings, path: Path) -> Backup:
    """Restores into a home that has no database. Everything is unpacked and checked before any is moved in."""
    folder = settings.home
    if (folder / DATABASE).exists():
        raise HomeError(f"{folder} is a home already. Restore into another with --home, or move this one away first.")
    try:
        with zipfile.ZipFile(path) as source:
            backup = _read_manifest(source, path)
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            with scratch_folder(folder, folder) as staged:
                source.extractall(staged, [name for name in source.namelist() if name != _MANIFEST])
                with closing(Home(settings.embedded_in(staged))) as home:
                    home.audit_log.add("home.restored", file=path.name, created=backup.created.isoformat())
                _move_in(staged, folder)
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError) as error:
        raise BadInputError(f"{path} is damaged, or is no backup, so nothing was restored: {error}") from None
    return backup


def _write(home: Home, folder: Path, target: zipfile.ZipFile) -> Backup:
    def add(file: Path) -> None:
        target.write(file, file.relative_to(home.settings.home))

    with home.lock(LOCK):  # so that no archive is pruned
        home.maintenance.copy_to(folder / DATABASE)
        archives = list(_sound_archives(home))
        for archive in archives:
            add(archive)
        live = home.versions.live()
    with closing(Home(home.settings.embedded_in(folder))) as snapshot:
        wanted = snapshot.quarantines.quarantined_by_digest()
    target.write(folder / DATABASE, DATABASE, zipfile.ZIP_DEFLATED, compresslevel=1)

    wanted = dict.fromkeys(filter(None, map(digest_of, home.quarantined_pictures.all())), True) | wanted
    pictures = quarantined = 0
    for digest, image in _pictures(home, list(wanted)):
        # It goes where the copy of the database expects it.
        target.writestr((home.quarantined_pictures if wanted[digest] else home.pictures).name(digest), image)
        pictures, quarantined = pictures + 1, quarantined + wanted[digest]
    for name in _OPERATORS_FILES:
        with suppress(FileNotFoundError):
            content = (home.settings.home / name).read_bytes()
            target.writestr(name, _JUDGE_KEY.sub(b"# judge_key is left out of backups.", content))

    backup = Backup(
        format=_FORMAT,
        revision=int(REVISION),
        memesift=__version__,
        created=datetime.now(UTC),
        live=live,
        archives=len(archives),
        pictures=pictures,
        quarantined=quarantined,
    )
    target.writestr(_MANIFEST, backup.model_dump_json(indent=2))
    return backup


def _pictures(home: Home, digests: list[str]) -> Iterator[tuple[str, bytes]]:
    def read(digest: str) -> bytes | None:
        for files in (home.pictures, home.quarantined_pictures, home.pictures):  # a quarantine may be moving it
            with suppress(FileNotFoundError):
                return home.blobs.read(files.name(digest))
        return None

    for start in range(0, len(digests), _AT_ONCE):
        chunk = digests[start : start + _AT_ONCE]
        yield from ((digest, image) for digest, image in zip(chunk, home.blobs.each(read, chunk), strict=True) if image)


def _sound_archives(home: Home) -> Iterator[Path]:
    for version in home.versions.stored():
        if not version.pruned:
            try:
                yield verified_archive(home, version)
            except ModelError as error:
                log.warning("%s The backup lacks it.", error)


def _read_manifest(source: zipfile.ZipFile, path: Path) -> Backup:
    if not {_MANIFEST, DATABASE} <= set(source.namelist()):
        raise BadInputError(f"{path} is no backup that `memesift data backup` wrote.")
    try:
        found = Formats.model_validate_json(manifest := source.read(_MANIFEST))
        if found.format > _FORMAT or found.revision > int(REVISION):
            raise HomeError(f"{path} was written by a newer memesift. Upgrade memesift to restore it.")
        return Backup.model_validate_json(manifest)
    except ValidationError:
        raise zipfile.BadZipFile(f"Its {_MANIFEST} cannot be read.") from None


def _move_in(staged: Path, folder: Path) -> None:
    """Moves the database last, so that a killed restore can be run again. The operator's own files are kept."""
    for file in [each for each in staged.rglob("*") if each.is_file()]:
        name = file.relative_to(staged)
        if len(name.parts) > 1 or (str(name) in _OPERATORS_FILES and not (folder / name).exists()):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            if name.parts[0] != ARCHIVES:
                make_private(file)
            file.replace(folder / name)
    for leftover in (f"{DATABASE}-wal", f"{DATABASE}-shm"):  # SQLite would apply an old database's log to ours
        (folder / leftover).unlink(missing_ok=True)
    (staged / DATABASE).replace(folder / DATABASE)
