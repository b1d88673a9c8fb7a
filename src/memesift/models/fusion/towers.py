"""The two frozen towers of a SigLIP or a CLIP, which put pictures and texts in one space."""

from collections.abc import Sequence
from functools import cached_property, partial

import torch
from torch import Tensor, nn
from transformers import AutoConfig, AutoImageProcessor

from memesift.inputs.hub import local_copy
from memesift.models.cache import Features
from memesift.models.engine import Engine
from memesift.models.fusion.vocabulary import leave_vocabulary_on_disk
from memesift.models.pretrained import identify, load_frozen, load_part, load_tokenizer, pixel_values
from memesift.models.text_windows import WindowTokenizer
from memesift.models.weights import State, section
from memesift.schema.errors import ModelError
from memesift.schema.meme import PREPROCESSING, Picture
from memesift.schema.recipes.parts import Pretrained

_SMALL = 9 / 14  # of a picture's side. At a half, SigLIP 2's vector is too far from the full one to be of use


class Towers:
    """The towers' config, tokenizer and image processor. The weights are apart, in `TowerPair`."""

    def __init__(self, source: Pretrained, preprocessing: int = PREPROCESSING) -> None:
        config = load_part(AutoConfig, source)
        if config.model_type not in ("siglip", "clip"):
            raise ModelError(
                f"{source.name} is a {config.model_type} model. towers takes a fixed-size SigLIP or a CLIP."
            )
        self.source = source
        self.preprocessing = preprocessing
        self.identity = identify(source)
        self._max_tokens = config.text_config.max_position_embeddings
        self._processor = load_part(AutoImageProcessor, source)

    @cached_property
    def tokenizer(self) -> WindowTokenizer:
        """It is lazy, as it takes seconds to load, and a model that goes on to share another's encoder needs none."""
        return WindowTokenizer(load_tokenizer(self.source), self._max_tokens, self.preprocessing)

    def windows(self, text: str) -> list[str]:
        return self.tokenizer.windows(text)

    def pixels(self, picture: Picture) -> Tensor:
        return pixel_values(self._processor, picture)

    def tokens(self, windows: Sequence[str]) -> Tensor:
        """Pads to the full length, as SigLIP was trained so and reads its embedding from the last position."""
        tokens: Tensor = self.tokenizer.encode(windows, padding="max_length")["input_ids"]
        return tokens


class TowerPair(nn.Module):
    """The two networks. They are in fp32 until an engine builds them."""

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

    def forward(self, inputs: Tensor, **options: object) -> Tensor:
        return self.projection(self.network(inputs, **options).pooler_output)  # type: ignore[no-any-return]


class BuiltTowers:
    def __init__(self, towers: Towers, engine: Engine, scales: State) -> None:
        pair = TowerPair(towers)
        if engine.device.type == "cpu":
            leave_vocabulary_on_disk(pair.text.network, local_copy(towers.source))
        for name, tower in pair.named_children():
            engine.build(tower, section(scales, name))
        self._towers, self._engine = towers, engine
        self._picture, self._text = engine.fixed_size(pair.picture), engine.fixed_size(pair.text)
        self._small_picture = engine.fixed_size(partial(_at_a_low_resolution, pair.picture))

    def pictures(self, pictures: Sequence[Picture], small: bool = False) -> list[Features]:
        tower = self._small_picture if small else self._picture
        return list(tower(torch.stack(self._engine.prepare(self._towers.pixels, pictures))).cpu().numpy())

    def texts(self, windows: Sequence[str]) -> list[Features]:
        return list(self._text(self._towers.tokens(windows)).cpu().numpy())


def _at_a_low_resolution(tower: nn.Module, pixels: Tensor) -> Tensor:
    """Runs the picture tower on about two fifths as many patches."""
    patch = tower.get_submodule("network.embeddings").patch_size
    assert isinstance(patch, int)
    side = patch * max(round(_SMALL * pixels.shape[-1] / patch), 1)
    shrunk = nn.functional.interpolate(pixels, (side, side), mode="bicubic", antialias=True)
    return tower(shrunk, interpolate_pos_encoding=True)  # type: ignore[no-any-return]
