"""Runs `data forget` and `data tidy`, and removes the erased bytes from the database files."""

import logging

from memesift.home import UPKEEP, Home
from memesift.operations.erasure.steps import Erasure
from memesift.operations.upkeep import Round, Upkeep
from memesift.schema.erasure import ErasureRequest, ErasureResult
from memesift.schema.errors import StoreUnavailableError
from memesift.store.scratch import remove_abandoned

log = logging.getLogger(__name__)

OVER_CAP = (
    "The home holds %.3g GB, which is over max_disk_gb, and none of it may be evicted. "
    "Raise the cap, or run: memesift models prune"
)
_REWRITTEN_UP_TO = 200 * 10**6  # bytes. A larger database would be locked for longer than a verdict waits
_FINISH = "To be rid of the last bytes, run at a quiet time: memesift data tidy --rewrite"


def forget(home: Home, request: ErasureRequest) -> tuple[ErasureResult, bool]:
    """Erases posts and memes. Also returns whether the home's files and scratch copies are free of their bytes."""
    erasure = Erasure(home)
    with home.lock(UPKEEP):
        forgotten = erasure.forget(request)
        is_scrubbed = _scrub_if_quick(home)
        erasure.end(request)
        left = remove_abandoned(home.settings.home)
    for folder, cause in left.items():
        log.warning("A killed command left copies of memes in %s, which cannot be deleted: %s.", folder, cause)
    return forgotten, is_scrubbed and not left


def tidy(home: Home, *, rewrite: bool) -> Round:
    with home.lock(UPKEEP):
        home.quarantines.add_missing_fingerprints()
        done = Upkeep(home).run()
        if rewrite:
            _scrub(home, rewrite=True)
    if done.over_cap:
        log.warning(OVER_CAP, done.used_gb)
    return done


def _scrub_if_quick(home: Home) -> bool:
    if home.settings.database_url:
        log.warning("PostgreSQL's files, log and backups hold erased rows until they are overwritten or expire.")
        return False
    if not (small := home.maintenance.in_use() <= _REWRITTEN_UP_TO):
        log.warning("The database is too large to rewrite without holding up the service. %s", _FINISH)
    try:
        _scrub(home, rewrite=small)
    except StoreUnavailableError as error:
        log.warning("%s %s", error, _FINISH)
        return False
    return small


def _scrub(home: Home, *, rewrite: bool) -> None:
    if rewrite:
        home.maintenance.rewrite()
    if not home.maintenance.empty_the_log():
        raise StoreUnavailableError("A long read, such as an export, keeps erased rows in the database's log.")
