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
_IN_OLDER_HOMES = ".restoring-*"  # what an earlier release's restore left


@contextmanager
def scratch_folder(parent: Path, home: Path) -> Iterator[Path]:
    """Yields a private, empty folder in `parent`, which is deleted when the block ends."""
    parent.mkdir(parents=True, exist_ok=True)
    remove_abandoned(parent, is_a_home=parent == home)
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


def remove_abandoned(parent: Path, is_a_home: bool = True) -> dict[Path, str]:
    """Deletes the scratch folders in `parent`, and those that it has links to, unless their process is running.

    Returns those that it could not delete, each with the cause.
    """
    left = {}
    for entry in [*parent.glob(f"{_PREFIX}-*"), *(parent.glob(_IN_OLDER_HOMES) if is_a_home else ())]:
        folder = entry.resolve()
        if folder.name != entry.name:  # it is not ours
            continue
        if not folder.parent.is_dir():
            left[folder] = f"Its disk may not be mounted here. If it is gone, delete the link {entry}"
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
            left[folder] = f"{error.strerror}. Delete it"
    return left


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
