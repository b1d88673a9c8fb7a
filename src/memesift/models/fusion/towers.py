"""The two frozen towers of a SigLIP or a CLIP, which put pictures and texts in one space."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch
from PIL.Image import Image
from transformers import AutoConfig, AutoImageProcessor, AutoTokenizer

from memesift.models.cache import Features
from memesift.models.fusion.pretrained import identify, load_frozen, load_part
from memesift.schema.errors import ModelError
from memesift.schema.recipes.parts import Pretrained

_SLACK = 3  # tokens: cut out of its text, a window may be split a little differently at its ends


class Towers:
    """The weights are read when first needed, which is never if every feature is cached."""

    def __init__(self, source: Pretrained, device: torch.device) -> None:
        config = load_part(AutoConfig, source)
        if config.model_type not in ("siglip", "clip"):
            raise ModelError(
                f"{source.name} is a {config.model_type} model. towers takes a fixed-size SigLIP or a CLIP."
            )
        self.source = source
        self.identity = identify(source)
        self._device = device
        self._max_tokens: int = config.text_config.max_position_embeddings
        self._tokenizer = load_part(AutoTokenizer, source)
        self._processor = load_part(AutoImageProcessor, source)

    @cached_property
    def _network(self) -> Any:
        return load_frozen(self.source).to(self._device)

    def windows(self, text: str) -> list[str]:
        """Parts that each fit the text tower. They overlap by a quarter or more, so a phrase is whole in one."""
        tokens = self._tokenizer(text, add_special_tokens=False, split_special_tokens=True, return_offsets_mapping=True)
        spans, room = tokens["offset_mapping"], self._max_tokens - self._tokenizer.num_special_tokens_to_add()
        if len(spans) <= room:
            return [text] if text else []
        size = room - _SLACK
        starts = np.linspace(0, len(spans) - size, math.ceil((len(spans) - size) / (size * 3 // 4)) + 1)
        return [text[spans[start][0] : spans[start + size - 1][1]].strip() for start in starts.round().astype(int)]

    @torch.inference_mode()
    def pictures(self, images: Sequence[Image]) -> Features:
        pixels = self._processor(images=list(images), return_tensors="pt")["pixel_values"].to(self._device)
        return np.asarray(self._network.get_image_features(pixel_values=pixels).pooler_output.cpu())

    @torch.inference_mode()
    def texts(self, windows: Sequence[str]) -> Features:
        tokens = self._tokenizer(
            list(windows),
            padding="max_length",  # SigLIP was trained so, and reads its embedding from the last position
            max_length=self._max_tokens,
            truncation=True,
            split_special_tokens=True,
            return_tensors="pt",
        ).to(self._device)
        return np.asarray(self._network.get_text_features(input_ids=tokens["input_ids"]).pooler_output.cpu())
