"""Replaces a network's layers with faster ones whose results differ only by rounding."""

from collections.abc import Callable, Mapping
from itertools import chain, pairwise
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_map_only
from transformers.activations import GELUTanh

from memesift.models.devices import has_onednn_kernels, native_precisions
from memesift.models.engine.int8 import USUAL_TOKENS, Int8Linear
from memesift.models.engine.thread_pool import thread_pool
from memesift.models.engine.transformer import Int8SelfAttention, LastTokenEncoder
from memesift.models.weights import section
from memesift.schema.card import Precision

_HALVES = {"fp16": torch.float16, "bf16": torch.bfloat16}


def rebuild(network: nn.Module, device: torch.device, precision: Precision, scales: Mapping[str, Tensor]) -> None:
    half = _HALVES.get(precision) if precision in native_precisions(device) else None
    _fold_norms(network)
    for module in list(network.modules()):
        if type(module).__name__ == "SiglipTextModel":
            module.encoder = LastTokenEncoder(module.encoder)
        if type(module) is nn.Conv2d:
            module.to(memory_format=torch.channels_last)
        # By exact type: a subclass may compute more, or have its weights read by its owner.
        if type(module) in (nn.Linear, nn.Conv2d):
            module.to(half or torch.float32)
    if device.type == "cpu":
        if precision == "int8":
            _swap(network, lambda name, module: _fused_attention(module, section(scales, name)))
        _swap(network, lambda name, module: _faster_on_a_cpu(module, precision, scales.get(name)))
    for tensor in chain(network.parameters(), network.buffers()):
        tensor.data = tensor.data.to(device, copy=True)  # a single tensor left mapped would keep its whole file mapped
    if half:
        _autocast(network, device, half)


def _swap(network: nn.Module, replacement: Callable[[str, nn.Module], nn.Module | None]) -> None:
    """Replaces each module for which the function returns another. It is given the module's name and the module."""
    modules = dict(network.named_modules())
    for name, faster in zip(modules, thread_pool().map(lambda each: replacement(*each), modules.items()), strict=True):
        if faster:
            network.set_submodule(name, faster)


def _fused_attention(module: nn.Module, scales: Mapping[str, Tensor]) -> nn.Module | None:
    return Int8SelfAttention(module, scales) if Int8SelfAttention.can_replace(module) else None


def _faster_on_a_cpu(module: nn.Module, precision: Precision, scales: Tensor | None) -> nn.Module | None:
    if type(module) is nn.Linear:
        if precision == "int8":
            return Int8Linear(module, scales)
        if precision in _HALVES and module.weight.dtype == torch.float32:
            return _EmulatedHalfLinear(module, _HALVES[precision])
        return _OneDnnLinear(module.weight, module.bias) if has_onednn_kernels() else None
    if type(module) is nn.Conv2d and (module.kernel_size, module.padding, module.groups) == ((1, 1), (0, 0), 1):
        return _Pointwise(module) if has_onednn_kernels() else None
    # The exact GELU is within 0.0005 of the one by tanh, and five times as fast.
    return nn.GELU() if type(module) is GELUTanh and precision in ("int8", "bf16") else None


class _OneDnnLinear(nn.Module):
    """A linear map that runs on oneDNN. PyTorch's runs on MKL, which does not use AVX-512 on an AMD processor."""

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__()
        self._packed = torch.ops.mkldnn._reorder_linear_weight(weight, USUAL_TOKENS)
        self._bias = bias if bias is None else bias.clone()

    def forward(self, inputs: Tensor) -> Tensor:
        outputs: Tensor = torch.ops.mkldnn._linear_pointwise(
            inputs.to(self._packed.dtype), self._packed, self._bias, "none", [], ""
        )
        return outputs


class _Pointwise(nn.Module):
    """Runs a 1 x 1 convolution as a linear map, because a convolution reorders its weights at every call."""

    def __init__(self, convolution: nn.Conv2d) -> None:
        super().__init__()
        self.linear = _OneDnnLinear(convolution.weight.flatten(1), convolution.bias)
        self._stride = convolution.stride

    def forward(self, maps: Tensor) -> Tensor:
        pixels = maps[:, :, :: self._stride[0], :: self._stride[1]].permute(0, 2, 3, 1)
        outputs: Tensor = self.linear(pixels.contiguous())
        return outputs.permute(0, 3, 1, 2)


class _EmulatedHalfLinear(nn.Module):
    """Emulates a half-precision linear map on a CPU that has none, so that any machine can check that precision."""

    def __init__(self, linear: nn.Linear, half: torch.dtype) -> None:
        super().__init__()
        self._half = half
        linear.to(half).float()
        self.linear = _OneDnnLinear(linear.weight, linear.bias) if has_onednn_kernels() else linear

    def forward(self, inputs: Tensor) -> Tensor:
        outputs: Tensor = self.linear(inputs.to(self._half).float())
        return outputs.to(self._half).float()


def _fold_norms(network: nn.Module) -> None:
    """Merges each frozen batch norm, which is only a scale and a shift, into the convolution before it."""
    for parent in list(network.modules()):
        for (_, before), (name, norm) in pairwise(list(parent.named_children())):
            if type(before) is nn.Conv2d and hasattr(norm, "running_var"):
                zeros = before.weight.new_zeros(1, before.out_channels, 1, 1, dtype=torch.float64)
                shift = norm.double()(zeros).flatten()
                scale = norm(zeros + 1).flatten() - shift
                bias = shift if before.bias is None else shift + scale * before.bias
                before.weight = nn.Parameter((before.weight * scale[:, None, None, None]).float(), False)
                before.bias = nn.Parameter(bias.float(), False)
                parent.set_submodule(name, nn.Identity())


def _autocast(network: nn.Module, device: torch.device, half: torch.dtype) -> None:
    """Makes the network run its products in half precision. Its sums, norms and outputs stay in fp32."""
    forward = network.forward

    def in_half(*inputs: Any, **named: Any) -> Any:
        with torch.autocast(device.type, half, cache_enabled=False):  # a CUDA graph cannot hold the cache
            return tree_map_only(Tensor, _as_fp32, forward(*inputs, **named))

    network.forward = in_half


def _as_fp32(tensor: Tensor) -> Tensor:
    return tensor.float() if tensor.is_floating_point() else tensor
