"""Moves an embedded home to PostgreSQL, and its files to a bucket."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from tempfile import mkdtemp

from pydantic import BaseModel
from sqlalchemy import Connection

from memesift.home import Home
from memesift.schema.errors import BadInputError, HomeError, StoreUnavailableError
from memesift.schema.settings import Settings
from memesift.store.audit_log import note
from memesift.store.bucket import Bucket
from memesift.store.copying import copy_rows, is_empty
from memesift.store.database import open_database, writing
from memesift.store.files import ARCHIVES, FOLDERS, digest_of
from memesift.store.sqlite import DATABASE

log = logging.getLogger(__name__)

_LOCK_TIMEOUT = 1  # seconds


class Moved(BaseModel):
    verdicts: int
    labels: int
    files: int
    left_in: Path


def move(settings: Settings) -> Moved:
    """Copies the rows last and in one transaction, so a move that is interrupted leaves the home as it was."""
    if settings.database_url is None:
        raise BadInputError("Say where to, with MEMESIFT_DATABASE_URL, and for the files MEMESIFT_STORAGE_URL.")
    if not (settings.home / DATABASE).exists():
        raise HomeError(f"{settings.home} has no database to move. Check MEMESIFT_HOME.")
    bucket = Bucket(settings.storage_url) if settings.storage_url else None
    with ExitStack() as stack:
        home = stack.enter_context(closing(Home(settings.embedded_in(settings.home), _LOCK_TIMEOUT)))
        source = stack.enter_context(_exclusive_connection(home))
        shared = open_database(settings.database_url.get_secret_value(), _LOCK_TIMEOUT)
        stack.callback(shared.dispose)
        with shared.connect() as target:
            _check_is_empty(target)
        files = _upload(home, bucket) if bucket else 0
        log.info("Copying the database.")
        with writing(shared) as target:
            _check_is_empty(target)
            counts = copy_rows(source, target)
            note(target, "home.moved", verdicts=counts["verdicts"], labels=counts["labels"], files=files)
            target.exec_driver_sql("ANALYZE")
        left_in = Path(mkdtemp(prefix="moved-", dir=settings.home))
        for name in [DATABASE, *(folder for folder in FOLDERS if bucket and folder != ARCHIVES)]:
            if (settings.home / name).exists():
                (settings.home / name).rename(left_in / name)
    return Moved(verdicts=counts["verdicts"], labels=counts["labels"], files=files, left_in=left_in)


@contextmanager
def _exclusive_connection(home: Home) -> Iterator[Connection]:
    """Locks the database exclusively, as a label that came in during the copy would be left behind."""
    home.close()  # our own idle connections count too
    with home.engine.connect() as connection:
        try:
            connection.exec_driver_sql("PRAGMA locking_mode = EXCLUSIVE").all()
            connection.exec_driver_sql("PRAGMA journal_mode = MEMORY").all()  # this writes the WAL into the file
        except StoreUnavailableError:
            raise HomeError("The home is in use. Stop its service and any retrain, and try again.") from None
        yield connection


def _check_is_empty(target: Connection) -> None:
    if not is_empty(target):
        raise HomeError("The database at database_url holds a home already, so nothing was moved. Name an empty one.")


def _upload(home: Home, bucket: Bucket) -> int:
    """Uploads the home's files, except those that an earlier attempt uploaded. Returns how many the home has."""
    ours = {each.name: each.size for folder in FOLDERS for each in home.blobs.under(folder) if digest_of(each)}
    uploaded = {each.name: each.size for folder in FOLDERS for each in bucket.under(folder)}
    if any(name.startswith(ARCHIVES) and ours.get(name) != size for name, size in uploaded.items()):
        raise HomeError(f"{bucket.where('')} holds another home's archives, so nothing was moved. Name another prefix.")
    names = [name for name, size in ours.items() if name.startswith(ARCHIVES) or uploaded.get(name) != size]
    log.info("Uploading %d files.", len(names))
    bucket.each(lambda name: bucket.upload(home.settings.home / name, name), names)
    return len(ours)
