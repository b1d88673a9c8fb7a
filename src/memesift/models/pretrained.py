"""Loads the parts of a Hugging Face model without running any code that comes with it."""

import hashlib
from pathlib import Path
from typing import Any

import torch
from PIL.Image import Image
from torch import Tensor
from transformers import AutoModel, AutoTokenizer, CLIPImageProcessor, SiglipImageProcessor

from memesift.inputs.hub import local_copy
from memesift.inputs.pictures.bands import bytes_by_band
from memesift.models.weights import check_none
from memesift.schema.errors import ModelError
from memesift.schema.meme import DECODING, Picture
from memesift.schema.recipes.parts import Pretrained

_MAX_ASPECT_RATIO = 64  # CLIP's processor enlarges a thin strip whole before it crops, which could take terabytes


def load_part(auto_class: Any, source: Pretrained, **options: object) -> Any:
    folder = local_copy(source)
    try:
        return auto_class.from_pretrained(folder, trust_remote_code=False, **options)
    except Exception as error:  # transformers passes on whatever json, torch or safetensors raised
        reason = str(error).strip().partition("\n")[0]
        raise ModelError(f"{source.name} cannot be loaded: {reason}") from error


def load_tokenizer(source: Pretrained) -> Any:
    tokenizer = load_part(AutoTokenizer, source)
    for copy in ("_vocab", "_merges"):  # Python copies of what the Rust tokenizer holds: 200 MB for SigLIP 2
        vars(tokenizer).pop(copy, None)
    return tokenizer


def load_frozen(source: Pretrained, auto_class: Any = AutoModel, **options: object) -> Any:
    """Returns the network in fp32. Raises a ModelError if its files lack a weight, which would be left random."""
    options |= {"dtype": "float32", "weights_only": True, "output_loading_info": True}
    network, report = load_part(auto_class, source, **options)
    unused = "pooler." if auto_class is AutoModel else ()
    check_none(source.name, "lacks", [key for key in report["missing_keys"] if not key.startswith(unused)])
    return network.eval().requires_grad_(False)


def pixel_values(processor: Any, picture: Picture) -> Tensor:
    """Returns an image processor's output for one picture: (3, height, width)."""
    image = picture.pixels()
    if max(image.size) > (longest := _MAX_ASPECT_RATIO * min(image.size)):
        image = image.resize((min(image.width, longest), min(image.height, longest)))
    if type(processor) in (SiglipImageProcessor, CLIPImageProcessor) and processor.do_resize:
        # These begin by resizing. Left to themselves, they first copy a photo three times, which takes far longer.
        resized = processor.resize(_as_tensor(image), processor.size, processor.resample)
        output = processor(images=list(resized), do_resize=False, input_data_format="channels_first")
    else:
        output = processor(images=[image], return_tensors="pt")
    pixels: Tensor = output["pixel_values"][0]
    return pixels


def _as_tensor(image: Image) -> Tensor:
    """Returns (1, 3, height, width), with the channels last in memory, as PyTorch resizes that layout fastest."""
    levels = bytearray()
    for band in bytes_by_band(image):
        levels += band
    return torch.frombuffer(levels, dtype=torch.uint8).view(1, image.height, image.width, 3).permute(0, 3, 1, 2)


def identify(source: Pretrained, *more: bytes) -> str:
    """Returns a hash of a hub model's commit, or of a folder's content, as a folder may be changed or moved."""
    digest, folder = hashlib.sha256(b"".join([str(DECODING).encode(), *more])), local_copy(source)
    if folder != Path(source.name):
        digest.update(folder.name.encode())
        return digest.hexdigest()[:16]
    for path in sorted(each for each in folder.iterdir() if each.is_file()):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:16]
