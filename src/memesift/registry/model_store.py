"""Stores and verifies a home's archives, and keeps them consistent with its table of versions."""

from collections.abc import Sequence
from pathlib import Path

from memesift.home import Home
from memesift.registry import archive
from memesift.schema.card import ModelCard
from memesift.schema.errors import BadInputError, ModelError
from memesift.schema.meme import Example
from memesift.schema.recipes import Recipe
from memesift.schema.version import Version
from memesift.store.files import ARCHIVES

LOCK = "versions"
"""The name of the lock that is held while a version is added, made live or pruned."""


def archive_path(home: Home, version: str) -> Path:
    return home.model_store / f"{archive.MODEL_NAME}-{version}.mar"


def verified_archive(home: Home, version: Version) -> Path:
    """Returns the archive's local path after checking its hash. It is downloaded from the bucket if need be."""
    path = archive_path(home, version.version)
    if version.pruned:
        raise ModelError(f"Version {version.version} was pruned, so its archive is gone.")
    fault = _fault_in(path, version)
    if fault and home.bucket:
        for pruned in (each for each in home.versions.stored() if each.pruned):  # by another replica
            archive_path(home, pruned.version).unlink(missing_ok=True)
        try:
            home.bucket.download(_name(path), path)
            fault = _fault_in(path, version)
        except FileNotFoundError:
            fault = "is missing"
    if fault:
        check = "Check storage_url. " * bool(home.settings.database_url)
        where = home.blobs.where(_name(path))
        raise ModelError(f"The archive {where} {fault}. {check}Restore it, or promote another version.")
    return path


def delete_archive(home: Home, version: str) -> None:
    home.blobs.delete(_name(path := archive_path(home, version)))
    path.unlink(missing_ok=True)


def check_can_serve(recipe: Recipe) -> None:
    if recipe.reads_precomputed_features:
        raise BadInputError(
            "A model that reads precomputed features cannot go live, as it has no detector for new pictures. "
            "Leave it unpublished, and use it with `evaluate --model` or `score --model`."
        )


def add_version(
    home: Home,
    model_files: Path,
    card: ModelCard,
    examples: Sequence[Example],
    fingerprint: str,
    *,
    live: bool,
    reason: str | None = None,
    waiting: bool = False,
    name: str | None = None,
) -> Version:
    """Stores a new version of the card's policy, under `name` or the next number. The caller must hold `LOCK`."""
    card = card.model_copy(update={"version": name or home.versions.next_version()})
    for half_written in home.model_store.glob(".*.partial"):  # left by a process that was killed
        half_written.unlink(missing_ok=True)
    path = archive_path(home, card.version)
    archive.pack(model_files, card, path)  # before the row, as the next version overwrites an archive with no row
    if home.bucket:
        home.bucket.upload(path, _name(path))
    version = Version(
        version=card.version,
        live=live,
        pruned=False,
        reason=reason,
        waiting=waiting,
        sha256=archive.sha256(path),
        card=card,
    )
    home.versions.of(card.policy).add(version, fingerprint, examples)
    return version


def _name(path: Path) -> str:
    return f"{ARCHIVES}/{path.name}"


def _fault_in(path: Path, version: Version) -> str | None:
    if not path.is_file():
        return "is missing"
    return None if archive.sha256(path) == version.sha256 else "is not as it was written"
