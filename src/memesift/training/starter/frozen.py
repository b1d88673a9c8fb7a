"""A frozen linear layer that multiplies in int8 and still passes gradients to the adapters below it."""

from typing import Any

import torch
from torch import Tensor, nn

from memesift.models.engine.int8 import Int8Linear


class FrozenInt8Linear(nn.Module):
    """The backward pass is in int8 too: it multiplies the output's gradient by the transposed weights."""

    def __init__(self, linear: nn.Linear, scales: Tensor) -> None:
        super().__init__()
        transposed = nn.Linear(linear.out_features, linear.in_features, bias=False, device="meta")
        transposed.weight = nn.Parameter(linear.weight.T.contiguous(), requires_grad=False)
        self._forwards, self._backwards = Int8Linear(linear, scales), Int8Linear(transposed, None)

    def forward(self, inputs: Tensor) -> Tensor:
        return _Product.apply(inputs, self._forwards, self._backwards)  # type: ignore[no-any-return]


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, inputs: Tensor, forwards: Int8Linear, backwards: Int8Linear) -> Tensor:
        context.backwards = backwards
        return forwards.forward(inputs.detach()).detach()  # autograd lets nothing be added to a view in place

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return context.backwards(gradient), None, None
