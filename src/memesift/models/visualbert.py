"""The paper's model: VisualBERT over a meme's tokens and its picture's regions."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.torch import save_file
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoTokenizer, VisualBertConfig, VisualBertForVisualReasoning

from memesift.models.cache import FeatureCache, Features
from memesift.models.pretrained import start_network
from memesift.models.regions.encoder import RegionEncoder, feature_key, open_regions
from memesift.models.weights import load_checked, read_state
from memesift.schema.meme import Meme
from memesift.schema.recipes.parts import Pretrained
from memesift.schema.recipes.visualbert import PrecomputedRegions, VisualBertRecipe

_ENCODER, _HEAD, _WEIGHTS = "encoder", "head", "model.safetensors"
_MEMES_A_PASS = 8


class VisualBert:
    def __init__(
        self, recipe: VisualBertRecipe, encoder: RegionEncoder, network: Any, tokenizer: Any, device: torch.device
    ) -> None:
        self.recipe = recipe
        self.encoder = encoder
        self.network = network.to(device)
        self.device = device
        self._tokenizer = tokenizer

    @classmethod
    def untrained(cls, recipe: VisualBertRecipe, encoder: RegionEncoder, device: torch.device) -> Self:
        torch.manual_seed(recipe.seed)
        return cls(recipe, encoder, *start_network(recipe.transformer, encoder.width), device)

    @classmethod
    def load(cls, folder: Path, recipe: VisualBertRecipe, cache: FeatureCache, device: torch.device) -> Self:
        network = VisualBertForVisualReasoning(VisualBertConfig.from_pretrained(folder / _HEAD))
        load_checked(network, read_state(folder / _HEAD / _WEIGHTS), "The archive")
        encoder = open_regions(recipe.regions, cache, device, saved=folder / _ENCODER)
        return cls(recipe, encoder, network, AutoTokenizer.from_pretrained(folder / _HEAD), device)

    def afresh(self) -> "VisualBert":
        return self.untrained(self.recipe, self.encoder, self.device)

    def save(self, folder: Path) -> None:
        (folder / _ENCODER).mkdir()
        self.encoder.save(folder / _ENCODER)
        self.network.config.save_pretrained(folder / _HEAD)
        self._tokenizer.save_pretrained(folder / _HEAD)
        save_file(self.network.state_dict(), folder / _HEAD / _WEIGHTS)

    @property
    def downloads(self) -> list[Pretrained]:
        """None: its archive carries the detector."""
        return []

    def check(self, meme: Meme) -> None:
        """Raises a BadInputError for a meme that it cannot score. A detector takes any, but a file may be missing."""
        if isinstance(self.recipe.regions, PrecomputedRegions):
            self.features(meme)

    def features(self, meme: Meme) -> dict[str, Features]:
        """The frozen encoder's output for this meme, by cache key."""
        return {feature_key(self.encoder, meme.picture): self.encoder.encode(meme.picture)} if meme.picture else {}

    def feature_keys(self, meme: Meme) -> set[str]:
        return {feature_key(self.encoder, meme.picture)} if meme.picture else set()

    def inputs(self, memes: Sequence[Meme]) -> dict[str, Tensor]:
        """The network's arguments. Padding is masked, so a meme's logit does not depend on its neighbours."""
        tokens = self._tokenizer(
            [meme.text for meme in memes],
            max_length=self.recipe.transformer.max_tokens,
            truncation=True,
            padding=True,
            split_special_tokens=True,  # "[SEP]" in a meme is only text
            return_tensors="pt",
        )
        no_regions = torch.zeros(0, self.encoder.width)
        regions = [torch.tensor(self.encoder.encode(meme.picture)) if meme.picture else no_regions for meme in memes]
        inputs = {
            "input_ids": tokens["input_ids"],  # (memes, tokens)
            "attention_mask": tokens["attention_mask"],
            "visual_embeds": pad_sequence(regions, batch_first=True),  # (memes, regions, width)
            "visual_attention_mask": pad_sequence(
                [torch.ones(len(r), dtype=torch.long) for r in regions], batch_first=True
            ),
        }
        return {name: tensor.to(self.device) for name, tensor in inputs.items()}

    @torch.no_grad()
    def logits(self, memes: Sequence[Meme]) -> NDArray[np.float64]:
        """The log-odds that each meme is hateful."""
        self.network.eval()
        logits = np.empty(len(memes))
        for indices in passes(memes, _MEMES_A_PASS):
            by_class = self.network(**self.inputs([memes[index] for index in indices])).logits.double()
            logits[indices] = (by_class[:, 1] - by_class[:, 0]).cpu().numpy()
        return logits


def passes(memes: Sequence[Meme], size: int) -> list[list[int]]:
    """Indices of the memes for each forward pass, with texts of like length together to save padding."""
    order = sorted(range(len(memes)), key=lambda index: len(memes[index].text))
    return [order[start : start + size] for start in range(0, len(order), size)]
