"""Adds low-rank adapters (LoRA) to the text encoder with PEFT, and names them as the starter's files do."""

import torch
from peft import LoraConfig, inject_adapter_in_model
from torch import nn

from memesift.models.fusion.hate_encoder import HateEncoder
from memesift.models.weights import State


def add_adapters(encoder: HateEncoder, layers: int, rank: int, seed: int) -> None:
    """Adapts every linear map of the top `layers`, and draws the starting weights of the adapters and classifier."""
    top = set(encoder.network.encoder.layer[-layers:].modules())
    targets = [name for name, each in encoder.network.named_modules() if each in top and isinstance(each, nn.Linear)]
    # With alpha equal to the rank, the scale is 1, as `HateEncoder.merge` expects.
    inject_adapter_in_model(LoraConfig(r=rank, lora_alpha=rank, target_modules=targets), encoder.network)
    torch.manual_seed(seed)
    encoder.classifier.reset_parameters()
    for name, weight in trained_state(encoder).items():
        if name.endswith(".down"):  # the learning rates were chosen for this spread, which is wider than PEFT's
            weight.copy_(torch.randn(weight.shape) / weight.shape[1] ** 0.5)


def trained_state(encoder: HateEncoder) -> State:
    """Returns the classifier's weights and each adapter's `<module>.down` and `<module>.up`. They are not copies."""
    return {
        name.replace(".lora_A.default.weight", ".down").replace(".lora_B.default.weight", ".up"): weight.detach()
        for name, weight in encoder.named_parameters()
        if weight.requires_grad
    }
