"""Finds pretrained encoders as local folders. One from the Hugging Face Hub is downloaded on first use."""

import logging
from pathlib import Path

from huggingface_hub import constants, snapshot_download

from memesift.schema.errors import ModelError
from memesift.schema.recipes.parts import Pretrained

log = logging.getLogger(__name__)

_CONFIG_FILES = [
    "*config.json",
    "*.index.json",
    "*tokens*.json",
    "tokenizer.*",
    "*.model",
    "vocab.*",
    "merges.txt",
]


def local_copy(source: Pretrained) -> Path:
    if folder := find_copy(source):
        return folder
    log.info("Downloading %s into %s", source.name, constants.HF_HUB_CACHE)
    try:
        return _snapshot(source, offline=False)
    except Exception as error:  # the hub's client raises its own errors, and those of its HTTP library
        reason = str(error).strip().partition("\n")[0]
        raise ModelError(
            f"Cannot get {source.name}: {reason} Check its name. With no network, run `memesift models fetch` on a "
            f"machine that has one, and copy its Hugging Face cache to {constants.HF_HUB_CACHE}."
        ) from error


def find_copy(source: Pretrained) -> Path | None:
    """Returns the encoder's folder if it is already on this machine. It never uses the network."""
    if Path(source.name).is_absolute():
        if not Path(source.name).is_dir():
            raise ModelError(f"There is no folder {source.name}.")
        return Path(source.name)
    try:
        return _snapshot(source, offline=True)
    except (OSError, ValueError):
        return None


def pinned(source: Pretrained) -> Pretrained:
    """Returns the source with a commit as its revision, so that it will always mean the same weights."""
    folder = local_copy(source)
    return source if folder == Path(source.name) else Pretrained(name=source.name, revision=folder.name)


def _snapshot(source: Pretrained, offline: bool) -> Path:
    for weights in ("model*.safetensors", "pytorch_model*.bin"):
        patterns = [*_CONFIG_FILES, weights]
        folder = Path(
            snapshot_download(source.name, revision=source.revision, allow_patterns=patterns, local_files_only=offline)
        )
        if any(folder.glob(weights)):
            return folder
    raise FileNotFoundError("It has no PyTorch weights.")
