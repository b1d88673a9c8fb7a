"""The starter's text encoder: a small pretrained network, with adapters and a classifier tuned on hate speech."""

import threading
from collections.abc import Sequence
from typing import Any

import emoji
import torch
from torch import Tensor, nn

from memesift.models.fusion.respelling import respell, token_rarity
from memesift.models.weights import State, load_checked

_MAX_TOKENS = 384  # far more than a window needs, even of emoji


def name_emoji(text: str) -> str:
    """Replaces each emoji with its English name, which the encoder knows far better. A repeat becomes a space."""
    named: set[str] = set()

    def name(characters: str, about: dict[str, Any]) -> str:
        if characters in named:
            return " "
        named.add(characters)
        return f" ({about['en'].strip(':').replace('_', ' ').lower()}) "

    return text if text.isascii() else " ".join(emoji.replace_emoji(text, name).split())


class HateEncoder(nn.Module):
    def __init__(self, network: Any, tokenizer: Any, names_emoji: bool = True) -> None:
        super().__init__()
        self.network = network
        self.tokenizer = tokenizer
        self.classifier = nn.Linear(network.config.hidden_size, 1)
        self._names_emoji = names_emoji
        self._tokenizing = threading.Lock()

    def count_tokens(self, text: str) -> int:
        return len(self.tokenizer.tokenize(self._spelt_out(text)))

    def respell(self, text: str) -> str:
        return respell(text, self._rarity)

    def _rarity(self, texts: Sequence[str]) -> list[float]:
        with self._tokenizing:  # the Rust tokenizer is called directly, as its Python wrapper takes ten times as long
            backend = self.tokenizer.backend_tokenizer
            backend.no_padding()
            tokens = [backend.encode(text, add_special_tokens=False).ids for text in texts]
        return [token_rarity(its, len(text.split())) for its, text in zip(tokens, texts, strict=True)]

    def _spelt_out(self, text: str) -> str:
        return name_emoji(text) if self._names_emoji else text

    def forward(self, texts: Sequence[str]) -> Tensor:
        """Returns (texts, 1 + width): the log-odds of hate, followed by the mean of the tokens' vectors."""
        limit = min(_MAX_TOKENS, self.tokenizer.model_max_length)
        options = {"padding": True, "truncation": True, "max_length": limit, "split_special_tokens": True}
        with self._tokenizing:
            tokens = self.tokenizer(list(map(self._spelt_out, texts)), return_tensors="pt", **options)
        tokens = tokens.to(self.classifier.weight.device)
        vectors = self.network(tokens["input_ids"], attention_mask=tokens["attention_mask"]).last_hidden_state
        present = tokens["attention_mask"][..., None]
        pooled = (vectors * present).sum(dim=1) / present.sum(dim=1)
        return torch.cat([self.classifier(pooled), pooled], dim=1)

    def merge(self, trained: State) -> None:
        """Loads the classifier, and adds each adapter's `up @ down` to its layer's weight, so it costs no time."""
        state, left = self.state_dict(), {name: tensor.float() for name, tensor in trained.items()}
        for module in [name.removesuffix(".up") for name in trained if name.endswith(".up")]:
            if (weight := f"{module}.weight") in state:
                state[weight].addmm_(left.pop(f"{module}.up"), left.pop(f"{module}.down"))
        load_checked(self, left, "The starter's adapters", fresh=lambda key: key.startswith("network."))
        self.requires_grad_(False)
