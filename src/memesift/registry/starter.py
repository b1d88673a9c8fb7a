"""The starter model, which ships in the package. It becomes a home's first version."""

from pathlib import Path

from memesift.registry import archive
from memesift.registry.model_store import LOCK, store_version
from memesift.schema.card import STARTER
from memesift.schema.errors import ModelError
from memesift.store.home import Home

_IN_A_CLONE = Path(__file__).parents[3] / "model_store" / "starter"
_IN_THE_WHEEL = Path(__file__).with_name("starter_model")


def starter_folder(setting: str) -> Path | None:
    """An unpacked archive."""
    if setting == "none":
        return None
    if setting == "shipped":
        return _IN_THE_WHEEL if _IN_THE_WHEEL.is_dir() else _IN_A_CLONE
    if not Path(setting).is_dir():
        raise ModelError(f"The setting `starter` must be shipped, none or a folder, and there is no folder {setting}.")
    return Path(setting)


def adopt_starter(home: Home) -> None:
    """Gives a home that has never had a live version the starter as one."""
    if home.versions.live() is None and (folder := starter_folder(home.settings.starter)):
        with home.lock(LOCK):
            if home.versions.live() is None:
                card = archive.read_card(folder).model_copy(update={"version": STARTER})
                store_version(home, folder, card, examples=[], fingerprint="", live=True)
