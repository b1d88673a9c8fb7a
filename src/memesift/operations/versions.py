"""Promotes, rolls back and prunes one policy's versions."""

from memesift.home import Home
from memesift.registry.model_store import LOCK, check_can_serve, delete_archive, verified_archive
from memesift.registry.starter import check_can_score
from memesift.schema.card import is_starter
from memesift.schema.errors import HomeError
from memesift.schema.policy import HATE
from memesift.schema.version import Version, VersionChangedError
from memesift.store.versions import Versions


def promote(home: Home, version: str, *, policy: str = HATE, live: str | None = None) -> Version:
    """Makes a version live for its policy. With `live`, it refuses unless that version is still the live one."""
    versions = home.versions.of(policy)
    with home.lock(LOCK):
        check_still_live(versions, live)
        chosen = versions.get(version)
        check_can_serve(chosen.card.recipe)
        _check_can_load(home, chosen)
        if not chosen.live:
            versions.make_live(chosen.version)
        return versions.get()


def rollback(home: Home, *, policy: str = HATE, to: str | None = None, live: str | None = None) -> Version:
    """Undoes a policy's last promotion. Called again, it undoes the one before.

    With `to` or `live`, it refuses unless it would lead to that version, or that version is still the live one.
    """
    versions = home.versions.of(policy)
    with home.lock(LOCK):
        check_still_live(versions, live)
        current = versions.get().version
        if (earlier := rollback_target(versions)) is None:
            raise HomeError(f"No version that still has its archive was live before version {current}.")
        if to not in (None, earlier.version):
            raise VersionChangedError(
                f"A rollback from version {current} would make version {earlier.version} live, not {to}, "
                "so nothing was changed."
            )
        _check_can_load(home, earlier)
        versions.make_live(earlier.version, rollback=True)
        return versions.get()


def _check_can_load(home: Home, version: Version) -> None:
    """Raises a ModelError if the version's archive is missing or changed, or if it is a rule with no starter."""
    if version.card.is_measured:
        verified_archive(home, version)
    else:
        check_can_score(home.policies.get(version.card.policy), home.settings)


def check_still_live(versions: Versions, expected: str | None) -> None:
    if expected is not None and (live := versions.live()) and live != expected:
        raise VersionChangedError(f"Version {live} is live now. That is not what you were shown, so nothing was done.")


def prune(home: Home, keep: int, policy: str = HATE) -> list[str]:
    """Deletes a policy's archives except the newest `keep`, the live one, the rollback target and the starters."""
    versions = home.versions.of(policy)
    with home.lock(LOCK):
        present = [each for each in versions.all() if not each.pruned and not is_starter(each.version)]
        earlier = rollback_target(versions)
        to_delete = [
            each.version for each in present[: max(len(present) - keep, 0)] if not each.live and each != earlier
        ]
        for version in to_delete:
            versions.mark_pruned(version)
            delete_archive(home, version)
        return to_delete


def rollback_target(versions: Versions) -> Version | None:
    """Returns the version that a rollback would make live."""
    present = {each.version: each for each in versions.all() if not each.pruned and not each.live}
    return next((present[version] for version in reversed(versions.lineage()) if version in present), None)
