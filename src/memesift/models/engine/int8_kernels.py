"""Multiplies 8-bit inputs by 8-bit weights on oneDNN. The sums are of integers, so every kernel gives the same bits."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

Int8Products = Callable[[NDArray[np.uint8]], list[NDArray[np.float32]]]
"""It takes contiguous inputs of shape (..., maps, channels), and returns (..., outputs) for each map."""

_NO_SCALING = 1.0, 0  # a scale and a zero point
_AS_FP32: tuple[object, ...] = *_NO_SCALING, torch.float32, "none", [], ""
_POINTWISE = [1, 1], [0, 0], [1, 1]  # the stride, the padding and the dilation


def fastest_products(weights: Sequence[Tensor], steps: Sequence[Tensor]) -> Int8Products:
    """`weights` are int8 matrices of one shape, and `steps` has the size of one level in each of their rows.

    Without VNNI, oneDNN's matrix product repacks its weights at every call, which takes as long as 15 tokens do. Its
    convolution packs them once.
    """
    capabilities: dict[str, object] = getattr(torch.cpu, "get_capabilities", dict)()  # an older PyTorch lacks it
    has_only_avx2 = torch.backends.cpu.get_cpu_capability() == "AVX2" and not capabilities.get("avx_vnni")
    return (as_a_convolution if has_only_avx2 else as_matrix_products)(weights, steps)


def as_matrix_products(weights: Sequence[Tensor], steps: Sequence[Tensor]) -> Int8Products:
    packed = [torch.ops.onednn.qlinear_prepack(weight, None) for weight in weights]
    no_offsets, product = torch.zeros(len(steps[0]), dtype=torch.long), torch.ops.onednn.qlinear_pointwise.default

    def multiply(levels: NDArray[np.uint8]) -> list[NDArray[np.float32]]:
        inputs = (torch.from_numpy(np.ascontiguousarray(levels[..., at, :])) for at in range(len(packed)))
        return [
            product(its_inputs, *_NO_SCALING, weight, its_steps, no_offsets, None, *_AS_FP32).numpy()
            for its_inputs, weight, its_steps in zip(inputs, packed, steps, strict=True)
        ]

    return multiply


def as_a_convolution(weights: Sequence[Tensor], steps: Sequence[Tensor]) -> Int8Products:
    """The tokens are the pixels of a picture that is one pixel high, and each map is a group of a 1 x 1 convolution."""
    maps, outputs, all_steps = len(weights), len(steps[0]), torch.cat(list(steps))
    filters = torch.cat(list(weights))[:, :, None, None]
    packed = torch.ops.onednn.qconv_prepack(filters, all_steps, *_NO_SCALING, *_POINTWISE, maps, None)
    no_offsets, convolve = torch.zeros(len(filters), dtype=torch.long), torch.ops.onednn.qconv_pointwise.default

    def multiply(levels: NDArray[np.uint8]) -> list[NDArray[np.float32]]:
        shape = *levels.shape[:-2], maps, outputs
        if levels.size:
            pixels = torch.from_numpy(levels.reshape(1, 1, -1, maps * levels.shape[-1]).transpose(0, 3, 1, 2))
            found = convolve(pixels, *_NO_SCALING, packed, all_steps, no_offsets, None, *_POINTWISE, maps, *_AS_FP32)
            products = found.numpy().transpose(0, 2, 3, 1).reshape(shape)
        else:  # a picture cannot be empty, but a detector may find no regions
            products = np.empty(shape, np.float32)
        return [products[..., at, :] for at in range(maps)]

    return multiply
