"""Loads a pretrained encoder's parts, and says which encoder it is."""

import hashlib
from pathlib import Path
from typing import Any

from transformers import AutoModel, AutoTokenizer

from memesift.inputs.hub import local_copy
from memesift.models.weights import check_none
from memesift.schema.errors import ModelError
from memesift.schema.meme import DECODING
from memesift.schema.recipes.parts import Pretrained


def load_part(kind: Any, source: Pretrained, **options: object) -> Any:
    """`kind` is one of transformers' Auto classes."""
    folder = local_copy(source)
    try:
        return kind.from_pretrained(folder, **options)
    except Exception as error:  # transformers passes on whatever json, torch or safetensors raised
        reason = str(error).strip().partition("\n")[0]
        raise ModelError(f"{source.name} cannot be loaded: {reason}") from error


def load_tokenizer(source: Pretrained) -> Any:
    tokenizer = load_part(AutoTokenizer, source)
    for copy in ("_vocab", "_merges"):  # in Python objects, of what its Rust half holds: 200 MB for SigLIP 2
        vars(tokenizer).pop(copy, None)
    return tokenizer


def load_frozen(source: Pretrained) -> Any:
    network, report = load_part(AutoModel, source, dtype="float32", weights_only=True, output_loading_info=True)
    check_none(source.name, "lacks", [key for key in report["missing_keys"] if not key.startswith("pooler.")])
    return network.eval().requires_grad_(False)


def identify(source: Pretrained, *more: bytes) -> str:
    """By its commit on the hub. A folder may be changed or moved, so it goes by its content."""
    digest, folder = hashlib.sha256(b"".join([str(DECODING).encode(), *more])), local_copy(source)
    if folder != Path(source.name):
        digest.update(folder.name.encode())
        return digest.hexdigest()[:16]
    for path in sorted(each for each in folder.iterdir() if each.is_file()):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:16]
