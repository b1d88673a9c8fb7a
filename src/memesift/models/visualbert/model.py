"""The paper's model: VisualBERT over a meme's tokens and its picture's regions."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self, cast

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoTokenizer, VisualBertConfig, VisualBertForVisualReasoning

from memesift.inputs.preprocessing import preprocess
from memesift.models.cache import FeatureCache, Features
from memesift.models.engine import Engine, Job
from memesift.models.max_pooling import max_pool
from memesift.models.protocol import Estimate, Model
from memesift.models.visualbert.pretrained import start_network
from memesift.models.visualbert.recipe import VisualBertRecipe
from memesift.models.visualbert.regions.encoder import RegionEncoder, open_regions
from memesift.models.weights import load_checked, read_state
from memesift.schema.card import Precision
from memesift.schema.early_exit import Estimator
from memesift.schema.meme import PREPROCESSING, Meme
from memesift.schema.recipes.parts import Pretrained
from memesift.schema.settings import Settings

_ENCODER, _HEAD, _WEIGHTS = "encoder", "head", "model.safetensors"


class _Encoded(NamedTuple):
    tokens: Tensor
    regions: Tensor


class VisualBert:
    FASTEST_FIRST: ClassVar[tuple[Precision, ...]] = ("fp16", "bf16", "int8")
    """int8 comes last, because it leaves the detector's convolutions in fp32."""

    def __init__(
        self,
        recipe: VisualBertRecipe,
        encoder: RegionEncoder,
        network: Any,
        tokenizer: Any,
        engine: Engine,
        preprocessing: int = PREPROCESSING,
    ) -> None:
        self.recipe = recipe
        self.encoder = encoder
        self.network = network.to(engine.device)
        self.engine = engine
        self._tokenizer = tokenizer
        self.preprocessing = preprocessing

    @classmethod
    def from_recipe(
        cls,
        recipe: VisualBertRecipe,
        settings: Settings,
        starter: Path | None,
        cache: FeatureCache,
        device: torch.device,
    ) -> Self:
        encoder = open_regions(recipe.regions, cache, device, allow_pickle=settings.allow_pickle)
        return cls.untrained(recipe, encoder, device)

    @classmethod
    def untrained(cls, recipe: VisualBertRecipe, encoder: RegionEncoder, device: torch.device) -> Self:
        torch.manual_seed(recipe.seed)
        return cls(recipe, encoder, *start_network(recipe.transformer, encoder.width), Engine(device))

    @classmethod
    def load(
        cls, folder: Path, recipe: VisualBertRecipe, preprocessing: int, cache: FeatureCache, device: torch.device
    ) -> Self:
        network = VisualBertForVisualReasoning(VisualBertConfig.from_pretrained(folder / _HEAD))
        load_checked(network, read_state(folder / _HEAD / _WEIGHTS), "The archive")
        encoder = open_regions(recipe.regions, cache, device, saved=folder / _ENCODER)
        return cls(
            recipe, encoder, network, AutoTokenizer.from_pretrained(folder / _HEAD), Engine(device), preprocessing
        )

    def at(self, precision: Precision) -> "VisualBert":
        """The precision applies only to scoring. Training uses the recipe's."""
        if (engine := replace(self.engine, precision=precision)) == self.engine:
            return self
        return VisualBert(
            self.recipe, self.encoder.at(precision), self.network, self._tokenizer, engine, self.preprocessing
        )

    def with_encoder_of(self, other: Model) -> "VisualBert":
        if not isinstance(other, VisualBert) or self.recipe.reads_precomputed_features:
            return self
        if (other.encoder.identity, other.engine) != (self.encoder.identity, self.engine):
            return self
        model = copy.copy(self)
        model.encoder = other.encoder
        return model

    def untrained_copy(self) -> "VisualBert":
        model = self.untrained(self.recipe, self.encoder, self.engine.device)
        model.preprocessing = self.preprocessing
        return model.at(self.engine.precision)

    def save(self, folder: Path) -> None:
        (folder / _ENCODER).mkdir()
        self.encoder.save(folder / _ENCODER)
        self.network.config.save_pretrained(folder / _HEAD)
        self._tokenizer.save_pretrained(folder / _HEAD)
        save_file(self.network.state_dict(), folder / _HEAD / _WEIGHTS)

    @property
    def downloads(self) -> list[Pretrained]:
        return []  # the archive contains the detector

    @property
    def pretrained_languages(self) -> list[str] | None:
        return []

    @property
    def notes(self) -> list[str]:
        return []

    def check(self, meme: Meme) -> None:
        if self.recipe.reads_precomputed_features:  # a detector takes any picture, but a file may be missing
            self.features(meme)

    def can_judge(self, meme: Meme) -> bool:
        return True

    def features(self, meme: Meme) -> dict[str, Features]:
        pictures = [view.picture for view in self.views(meme) if view.picture]
        return dict(zip(map(self.encoder.key, pictures), self.encoder.encode(pictures), strict=True))

    def feature_keys(self, meme: Meme) -> set[str]:
        return {self.encoder.key(view.picture) for view in self.views(meme) if view.picture}

    def views(self, meme: Meme) -> list[Meme]:
        """Returns a meme for each view of the picture. Precomputed features have one file for all views."""
        if not meme.picture or meme.picture.view_count == 1 or self.recipe.reads_precomputed_features:
            return [meme]
        return [replace(meme, picture=view) for view in meme.picture.views()]

    def inputs(self, memes: Sequence[Meme]) -> dict[str, Tensor]:
        """Returns the network's arguments for the first view of each meme."""
        return self._padded(self._encoded(memes))

    @property
    def estimators(self) -> dict[Estimator, Estimate]:
        return {}

    def logits(self, memes: Sequence[Meme]) -> NDArray[np.float64]:
        """The first call makes a fast copy of `network`, so later changes to its weights have no effect here."""
        views = [self.views(meme) for meme in memes]
        built, encoded = self._built, self._encoded(list(chain.from_iterable(views)))
        order = sorted(range(len(encoded)), key=lambda row: -len(encoded[row].tokens))  # to save padding
        job = Job(lambda rows: log_odds(built, self._padded([encoded[row] for row in rows])), order)
        logits = np.empty(len(encoded))
        [logits[order]] = self.engine.run(job)
        return max_pool(logits, [len(each) for each in views])

    @cached_property
    def _built(self) -> nn.Module:
        network = copy.deepcopy(self.network)
        for layer in network.visual_bert.encoder.layer:
            layer.attention.self = _FusedAttention(layer.attention.self)
        self.engine.build(network.visual_bert.encoder)
        return cast(nn.Module, network.eval())

    def _encoded(self, memes: Sequence[Meme]) -> list[_Encoded]:
        # Special tokens are split, as "[SEP]" in a meme is only text.
        options = {"max_length": self.recipe.transformer.max_tokens, "truncation": True, "split_special_tokens": True}
        regions = iter(self.encoder.encode([meme.picture for meme in memes if meme.picture]))
        return [
            _Encoded(
                torch.tensor(self._tokenizer.encode(preprocess(meme.text, self.preprocessing), **options)),
                torch.tensor(next(regions)) if meme.picture else torch.zeros(0, self.encoder.width),
            )
            for meme in memes
        ]

    def _padded(self, memes: Sequence[_Encoded]) -> dict[str, Tensor]:
        """Pads and masks the inputs, so that a meme's logit does not depend on its batch."""
        tokens, regions = [each.tokens for each in memes], [each.regions for each in memes]
        inputs = {
            "input_ids": tokens,  # (memes, tokens)
            "attention_mask": [torch.ones_like(each) for each in tokens],
            "visual_embeds": regions,  # (memes, regions, width)
            "visual_attention_mask": [torch.ones(len(each), dtype=torch.long) for each in regions],
        }
        return {name: pad_sequence(rows, batch_first=True).to(self.engine.device) for name, rows in inputs.items()}


class _FusedAttention(nn.Module):
    """Replaces the attention of transformers' VisualBERT, which has no fused kernel."""

    def __init__(self, attention: Any) -> None:
        super().__init__()
        self.maps = nn.ModuleList([attention.query, attention.key, attention.value])
        self._heads: int = attention.num_attention_heads

    def forward(self, states: Tensor, mask: Tensor, *_: object) -> tuple[Tensor]:
        query, key, value = (each(states).unflatten(-1, (self._heads, -1)).transpose(1, 2) for each in self.maps)
        return (scaled_dot_product_attention(query, key, value, mask).transpose(1, 2).flatten(2),)


def log_odds(network: nn.Module, inputs: dict[str, Tensor]) -> list[float]:
    by_class = network(**inputs).logits.double()
    return list((by_class[:, 1] - by_class[:, 0]).tolist())


def passes(memes: Sequence[Meme], size: int) -> list[list[int]]:
    """Returns the memes' indices for each forward pass. Texts of similar length go together, to save padding."""
    order = sorted(range(len(memes)), key=lambda index: len(memes[index].text))
    return [order[start : start + size] for start in range(0, len(order), size)]
