"""Folders for the unfinished work of a backup, a restore or an export, and their removal after a kill.

A scratch folder holds copies of memes. Its process holds a lock on it, and the home has a link to it, so that
whoever erases memes can find it and tell that it is abandoned.
"""

import fcntl
import logging
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import mkdtemp

log = logging.getLogger(__name__)

_PREFIX = "memesift-unfinished"
_PATTERNS = (f"{_PREFIX}-*", ".restoring-*")  # homes may still hold the second, which earlier releases left


@contextmanager
def scratch_folder(parent: Path, home: Path) -> Iterator[Path]:
    """Yields a private, empty folder in `parent`, which is deleted when the block ends."""
    parent.mkdir(parents=True, exist_ok=True)
    remove_abandoned(parent)
    new = Path(mkdtemp(prefix="-", dir=parent.resolve()))
    with _locked(new):
        folder = new.rename(new.with_name(_PREFIX + new.name))  # only now, so that it is never seen unlocked
        link = home / folder.name
        with suppress(OSError):  # the home is read-only, or it is `parent`
            link.symlink_to(folder)
        try:
            yield folder
        finally:
            _remove(folder, link)


def remove_abandoned(parent: Path) -> None:
    """Deletes the scratch folders in `parent`, and those that it has links to, unless their process is running."""
    for entry in [entry for pattern in _PATTERNS for entry in parent.glob(pattern)]:
        folder = entry.resolve()
        if folder.name != entry.name or not folder.parent.is_dir():  # it is not ours, or its disk is not mounted
            continue
        try:
            with _locked(folder):
                _remove(folder, entry)
            log.info("Deleted %s, which a killed command had left.", folder)
        except BlockingIOError:
            continue
        except FileNotFoundError:
            _remove_link(entry)
        except OSError as error:
            log.warning("%s holds copies of memes, and cannot be deleted: %s. Delete it.", folder, error.strerror)


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield
    finally:
        os.close(descriptor)


def _remove(folder: Path, link: Path) -> None:
    shutil.rmtree(folder)
    _remove_link(link)


def _remove_link(link: Path) -> None:
    with suppress(OSError):
        link.unlink()
