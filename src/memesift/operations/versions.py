"""Promotes, rolls back and prunes versions."""

from memesift.home import Home
from memesift.registry.model_store import LOCK, check_can_serve, delete_archive, verified_archive
from memesift.schema.card import is_starter
from memesift.schema.errors import HomeError
from memesift.schema.version import Version, VersionChangedError
from memesift.store.versions import Versions


def promote(home: Home, version: str, *, live: str | None = None) -> Version:
    """Makes a version live. With `live`, it refuses unless that version is still the live one."""
    with home.lock(LOCK):
        _check_still_live(home.versions, live)
        chosen = home.versions.get(version)
        check_can_serve(chosen.card.recipe)
        verified_archive(home, chosen)
        if not chosen.live:
            home.versions.make_live(chosen.version)
        return home.versions.get()


def rollback(home: Home, *, to: str | None = None, live: str | None = None) -> Version:
    """Undoes the last promotion. Called again, it undoes the one before.

    With `to` or `live`, it refuses unless it would lead to that version, or that version is still the live one.
    """
    with home.lock(LOCK):
        _check_still_live(home.versions, live)
        current = home.versions.get().version
        if (earlier := rollback_target(home.versions)) is None:
            raise HomeError(f"No version that still has its archive was live before version {current}.")
        if to not in (None, earlier.version):
            raise VersionChangedError(
                f"A rollback from version {current} would make version {earlier.version} live, not {to}, "
                "so nothing was changed."
            )
        verified_archive(home, earlier)
        home.versions.make_live(earlier.version, rollback=True)
        return home.versions.get()


def _check_still_live(versions: Versions, expected: str | None) -> None:
    if expected is not None and (live := versions.live()) and live != expected:
        raise VersionChangedError(f"Version {live} is live now. That is not what you were shown, so nothing was done.")


def prune(home: Home, keep: int) -> list[str]:
    """Deletes all archives except the newest `keep`, the live one, the rollback target and the starters."""
    with home.lock(LOCK):
        present = [each for each in home.versions.all() if not each.pruned and not is_starter(each.version)]
        earlier = rollback_target(home.versions)
        to_delete = [
            each.version for each in present[: max(len(present) - keep, 0)] if not each.live and each != earlier
        ]
        for version in to_delete:
            home.versions.mark_pruned(version)
            delete_archive(home, version)
        return to_delete


def rollback_target(versions: Versions) -> Version | None:
    """Returns the version that a rollback would make live."""
    present = {each.version: each for each in versions.all() if not each.pruned and not each.live}
    return next((present[version] for version in reversed(versions.lineage()) if version in present), None)
