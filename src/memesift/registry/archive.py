"""An archive is a TorchServe `.mar` file with everything that determines a score. See model_store/README.md."""

import hashlib
import json
import os
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from pydantic import ValidationError

from memesift.schema.card import ARCHIVE_FORMAT, ModelCard
from memesift.schema.errors import ModelError, explain
from memesift.store.blobs import atomic_write

MODEL_NAME = "memesift"

_CARD = "card.json"
_HANDLER = "memesift_handler.py"
_HANDLER_SOURCE = "from memesift.serving.handler import handle\n"


def pack(model_files: Path, card: ModelCard, path: Path) -> None:
    manifest = {
        "createdOn": card.created.strftime("%d/%m/%Y %H:%M:%S"),
        "runtime": "python",
        "archiverVersion": "0.12.0",
        "model": {"modelName": MODEL_NAME, "modelVersion": card.version, "handler": _HANDLER},
    }
    # Stored, not deflated: weights hardly shrink, and trying takes over ten times as long.
    with atomic_write(path) as aside, aside.open("wb") as file:
        with zipfile.ZipFile(file, "w", zipfile.ZIP_STORED, strict_timestamps=False) as archive:
            archive.writestr("MAR-INF/MANIFEST.json", json.dumps(manifest, indent=2))
            archive.writestr(_HANDLER, _HANDLER_SOURCE)
            archive.writestr(_CARD, card.model_dump_json(indent=2))
            for member in sorted(model_files.rglob("*")):
                if member.is_file() and member != model_files / _CARD:
                    archive.write(member, member.relative_to(model_files))
        file.flush()
        os.fsync(file)


@contextmanager
def unpacked(path: Path) -> Iterator[Path]:
    with TemporaryDirectory(prefix="memesift-") as folder:
        with zipfile.ZipFile(path) as archive:
            archive.extractall(folder)
        yield Path(folder)


def write_card(folder: Path, card: ModelCard) -> None:
    (folder / _CARD).write_text(card.model_dump_json(indent=2) + "\n", encoding="utf-8")


def read_card(folder: Path) -> ModelCard:
    try:
        fields = json.loads((folder / _CARD).read_bytes())
        if (found := fields.get("format")) != ARCHIVE_FORMAT:
            raise ModelError(f"The archive has format {found}, and this memesift reads {ARCHIVE_FORMAT}. Upgrade it.")
        return ModelCard.model_validate(fields)
    except ValidationError as error:
        raise ModelError(f"The archive's card is not valid: {explain(error)}") from None
    except (OSError, ValueError) as error:
        raise ModelError(f"The archive's card cannot be read: {error}") from None


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
