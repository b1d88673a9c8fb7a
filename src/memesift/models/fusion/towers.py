"""The two frozen towers of a SigLIP or a CLIP, which put pictures and texts in one space."""

import math
import re
import threading
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from transformers import AutoConfig, AutoImageProcessor

from memesift.inputs.hub import local_copy
from memesift.inputs.preprocessing import preprocess
from memesift.models.cache import Features
from memesift.models.engine import Engine
from memesift.models.fusion.pretrained import identify, load_frozen, load_part, load_tokenizer
from memesift.models.fusion.vocabulary import leave_vocabulary_on_disk
from memesift.models.weights import State, section
from memesift.schema import limits
from memesift.schema.errors import ModelError, TooLargeError
from memesift.schema.meme import PREPROCESSING, Picture
from memesift.schema.recipes.parts import Pretrained

_SLACK = 3  # tokens: cut out of its text, a window may be split a little differently at its ends
_TEXTS_REMEMBERED = 1024
_LONGEST = 64  # times a picture's width. CLIP enlarges a thin strip whole before it crops, which could take terabytes


class Towers:
    """All but the weights, which are not needed if every feature is cached."""

    def __init__(self, source: Pretrained, preprocessing: int = PREPROCESSING) -> None:
        config = load_part(AutoConfig, source)
        if config.model_type not in ("siglip", "clip"):
            raise ModelError(
                f"{source.name} is a {config.model_type} model. towers takes a fixed-size SigLIP or a CLIP."
            )
        self.source = source
        self.preprocessing = preprocessing
        self.identity = identify(source)
        self._max_tokens: int = config.text_config.max_position_embeddings
        self._tokenizer = load_tokenizer(source)
        self._tokenizing = threading.Lock()  # a call's padding is set on the tokenizer itself
        self._processor = load_part(AutoImageProcessor, source)
        self.windows = lru_cache(_TEXTS_REMEMBERED)(self._windows)

    def _windows(self, text: str) -> list[str]:
        """Parts that each fit the text tower. They overlap by a quarter or more, so a phrase is whole in one."""
        text = preprocess(text, self.preprocessing)
        spans = self._token_spans(text)
        if len(spans) > limits.TEXT_TOKENS:
            raise TooLargeError(f"The text is longer than {limits.TEXT_TOKENS:,} of the model's tokens.")
        room = self._max_tokens - self._tokenizer.num_special_tokens_to_add()
        if len(spans) <= room:
            return [text] if text else []
        size = room - _SLACK
        starts = np.linspace(0, len(spans) - size, math.ceil((len(spans) - size) / (size * 3 // 4)) + 1)
        return [text[spans[start][0] : spans[start + size - 1][1]].strip() for start in starts.round().astype(int)]

    def _token_spans(self, text: str) -> Sequence[tuple[int, int]]:
        """Where each token is in the text. SigLIP 1's tokenizer cannot say, so there a token gets its word's span."""
        if self._tokenizer.is_fast:
            return list(self._tokenize(text, add_special_tokens=False, return_offsets_mapping=True)["offset_mapping"])
        words = re.finditer(r"\S{1,16}", text)
        return [word.span() for word in words for _ in self._tokenize(word[0], add_special_tokens=False)["input_ids"]]

    def pixels(self, picture: Picture) -> Tensor:
        """(3, side, side)"""
        image = picture.pixels()
        if max(image.size) > (longest := _LONGEST * min(image.size)):
            image = image.resize((min(image.width, longest), min(image.height, longest)))
        pixels: Tensor = self._processor(images=[image], return_tensors="pt")["pixel_values"]
        return pixels[0]

    def tokens(self, windows: Sequence[str]) -> Tensor:
        """Padded in full: SigLIP was trained so, and reads its embedding from the last position."""
        tokens = self._tokenize(list(windows), padding="max_length", max_length=self._max_tokens, truncation=True)
        return torch.tensor(tokens["input_ids"])

    def _tokenize(self, text: str | list[str], **options: object) -> Any:
        with self._tokenizing:
            return self._tokenizer(text, split_special_tokens=True, **options)


class TowerPair(nn.Module):
    """The weights, in fp32 until they are built."""

    def __init__(self, towers: Towers) -> None:
        super().__init__()
        both = load_frozen(towers.source)
        self.picture = _Tower(both.vision_model, getattr(both, "visual_projection", nn.Identity()))
        self.text = _Tower(both.text_model, getattr(both, "text_projection", nn.Identity()))


class _Tower(nn.Module):
    def __init__(self, network: nn.Module, projection: nn.Module) -> None:
        super().__init__()
        self.network = network
        self.projection = projection

    def forward(self, inputs: Tensor) -> Tensor:
        return self.projection(self.network(inputs).pooler_output)  # type: ignore[no-any-return]


class BuiltTowers:
    def __init__(self, towers: Towers, engine: Engine, scales: State) -> None:
        pair = TowerPair(towers)
        if engine.device.type == "cpu":
            leave_vocabulary_on_disk(pair.text.network, local_copy(towers.source))
        for name, tower in pair.named_children():
            engine.build(tower, section(scales, name))
        self._towers, self._engine = towers, engine
        self._picture, self._text = engine.fixed_size(pair.picture), engine.fixed_size(pair.text)

    def pictures(self, pictures: Sequence[Picture]) -> list[Features]:
        return list(self._picture(torch.stack(self._engine.prepare(self._towers.pixels, pictures))).cpu().numpy())

    def texts(self, windows: Sequence[str]) -> list[Features]:
        return list(self._text(self._towers.tokens(windows)).cpu().numpy())
