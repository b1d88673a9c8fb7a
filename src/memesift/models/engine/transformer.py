"""Faster parts for Hugging Face's transformer encoders. Each gives the same results as the part that it replaces."""

from collections.abc import Mapping
from typing import Any

from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention
from transformers.modeling_outputs import BaseModelOutput

from memesift.models.engine.int8 import Int8Linears

# By class name, so that an architecture that a model does not use is never imported.
_PROJECTIONS = {
    "SiglipAttention": ("q_proj", "k_proj", "v_proj"),
    "XLMRobertaSelfAttention": ("query", "key", "value"),
}


class Int8SelfAttention(nn.Module):
    """Self-attention whose queries, keys and values come from one int8 call, where the stock module makes three."""

    def __init__(self, stock: Any, scales: Mapping[str, Tensor]) -> None:
        super().__init__()
        names = _PROJECTIONS[type(stock).__name__]
        self.projections = Int8Linears([(getattr(stock, name), scales.get(name)) for name in names])
        self.out_proj = getattr(stock, "out_proj", nn.Identity())
        self._heads = stock.config.num_attention_heads

    @staticmethod
    def can_replace(module: nn.Module) -> bool:
        return type(module).__name__ in _PROJECTIONS and not module.is_causal

    def forward(self, hidden_states: Tensor, attention_mask: Tensor | None = None, **_: object) -> tuple[Tensor, None]:
        batch, tokens, width = hidden_states.shape
        queries, keys, values = (
            each.view(batch, tokens, self._heads, -1).transpose(1, 2) for each in self.projections(hidden_states)
        )
        attended = scaled_dot_product_attention(queries, keys, values, attention_mask)
        return self.out_proj(attended.transpose(1, 2).reshape(batch, tokens, width)), None


class LastTokenEncoder(nn.Module):
    """The encoder of SigLIP's text tower. It returns only the last token's state, as the tower reads no other."""

    def __init__(self, stock: Any) -> None:
        super().__init__()
        self.layers = stock.layers

    def forward(self, inputs_embeds: Tensor, attention_mask: Tensor | None = None, **_: object) -> BaseModelOutput:
        states, (*earlier, last) = inputs_embeds, self.layers
        for layer in earlier:
            states = layer(states, attention_mask)
        states = (states + last.self_attn(last.layer_norm1(states), attention_mask)[0])[:, -1:]
        return BaseModelOutput(last_hidden_state=states + last.mlp(last.layer_norm2(states)))
