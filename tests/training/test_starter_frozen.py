import pytest
import torch
from torch import nn

from memesift.models.devices import has_onednn_kernels
from memesift.models.engine.int8 import measuring_scales
from memesift.training.starter.frozen import FrozenInt8Linear


@pytest.mark.skipif(not has_onednn_kernels(), reason="needs an x86 CPU with AVX2")
def test_a_frozen_int8_layer_gives_the_output_and_the_gradient_of_the_layer_that_it_replaces():
    torch.manual_seed(0)
    linear, inputs = nn.Linear(96, 64).requires_grad_(False), torch.randn(4, 9, 96, requires_grad=True)
    with torch.no_grad(), measuring_scales(linear) as scales:
        linear(inputs)
    tiny_gradient = torch.randn(4, 9, 64) * 1e-5
    exact, rounded = (layer(inputs) for layer in (linear, FrozenInt8Linear(linear, scales[""])))
    gradients = [torch.autograd.grad(each, inputs, tiny_gradient)[0] for each in (exact, rounded)]
    for wanted, found in ((exact, rounded), gradients):
        assert (found - wanted).norm() < 0.02 * wanted.norm()
