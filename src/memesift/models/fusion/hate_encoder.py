"""A small text encoder that knows hate speech: a pretrained one, with low-rank adapters and a classifier of ours."""

import threading
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from memesift.models.weights import State, load_checked

_MAX_TOKENS = 384  # far more than a window needs, even of emoji


class Adapter(nn.Module):
    """A frozen linear layer and a trained low-rank change to it (LoRA)."""

    def __init__(self, frozen: nn.Linear, rank: int) -> None:
        super().__init__()
        self.frozen = frozen
        self.down = nn.Parameter(torch.randn(rank, frozen.in_features) / frozen.in_features**0.5)
        self.up = nn.Parameter(torch.zeros(frozen.out_features, rank))

    def forward(self, inputs: Tensor) -> Tensor:
        return self.frozen(inputs).add_(inputs @ self.down.T @ self.up.T)  # type: ignore[no-any-return]


class HateEncoder(nn.Module):
    def __init__(self, network: Any, tokenizer: Any) -> None:
        super().__init__()
        self.network = network
        self.tokenizer = tokenizer
        self.classifier = nn.Linear(network.config.hidden_size, 1)
        self._tokenizing = threading.Lock()

    def forward(self, texts: Sequence[str]) -> Tensor:
        """(texts, 1 + width): the log-odds of hate, then the mean of the tokens' vectors."""
        limit = min(_MAX_TOKENS, self.tokenizer.model_max_length)
        options = {"padding": True, "truncation": True, "max_length": limit, "split_special_tokens": True}
        with self._tokenizing:
            tokens = self.tokenizer(list(texts), return_tensors="pt", **options).to(self.classifier.weight.device)
        vectors = self.network(tokens["input_ids"], attention_mask=tokens["attention_mask"]).last_hidden_state
        present = tokens["attention_mask"][..., None]
        pooled = (vectors * present).sum(dim=1) / present.sum(dim=1)
        return torch.cat([self.classifier(pooled), pooled], dim=1)

    def add_adapters(self, layers: int, rank: int) -> None:
        """To every linear map of the top `layers`."""
        for layer in self.network.encoder.layer[-layers:]:
            for name, module in list(layer.named_modules()):
                if isinstance(module, nn.Linear):
                    layer.set_submodule(name, Adapter(module, rank))

    def trained_state(self) -> State:
        return {name: tensor.detach() for name, tensor in self.named_parameters() if tensor.requires_grad}

    def merge(self, trained: State) -> None:
        """Folds a `trained_state` into the weights, so that adapters cost nothing when scoring."""
        state, left = self.state_dict(), {name: tensor.float() for name, tensor in trained.items()}
        for module in [name.removesuffix(".up") for name in trained if name.endswith(".up")]:
            if (weight := f"{module}.weight") in state:
                state[weight].addmm_(left.pop(f"{module}.up"), left.pop(f"{module}.down"))
        load_checked(self, left, "The starter's adapters", fresh=lambda key: key.startswith("network."))
        self.requires_grad_(False)
