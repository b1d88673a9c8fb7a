"""Linear maps in 8 bits. A change to their arithmetic changes features, and needs a new `METHOD`."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import numpy as np
import torch
from torch import Tensor, nn

METHOD = 1
USUAL_TOKENS = 128
"""The number of tokens for which packed weights are laid out. It affects only speed."""

_EXACT_CHANNELS = 31
_SPREAD_MOVED, _WEIGHT_MOVED = 0.3, 0.5
_TINY = 1e-12


class Int8Linear(nn.Module):
    """A linear map that quantises its weights by row and its inputs by token, so that tokens do not affect each other.

    A transformer's inputs have a few channels that are far larger than the rest. Given their `scales`, each channel is
    centred and balanced against its weights (SmoothQuant), and the largest stay in fp32 (LLM.int8).
    """

    def __init__(self, linear: nn.Linear, scales: Tensor | None) -> None:
        super().__init__()
        weight, width = linear.weight, linear.in_features
        centre, spread, peak = (torch.zeros(width), torch.ones(width), None) if scales is None else scales.float()
        shrink = _floored(spread) ** _SPREAD_MOVED / _floored(weight.square().sum(dim=0).sqrt()) ** _WEIGHT_MOVED
        exact = torch.arange(0) if peak is None else (peak / shrink).topk(min(_EXACT_CHANNELS, width)).indices
        centre, self._exact = centre.index_fill(0, exact, 0), exact.numpy()
        self._stretch = (1 / shrink).index_fill(0, exact, 0)
        self._shift = -centre * self._stretch

        evened = weight * shrink.index_fill(0, exact, 0)
        self._steps = _unsaturating_steps(evened)
        levels = evened.div_(self._steps[:, None]).round_()
        self._packed = torch.ops.onednn.qlinear_prepack(levels.short().char(), None)
        self._no_offsets = torch.zeros(len(weight), dtype=torch.long)
        self._bias = weight @ centre + (0 if linear.bias is None else linear.bias)
        rest = torch.column_stack([weight.index_select(1, exact), -levels.sum(dim=1) * self._steps])
        self._rest = torch.ops.mkldnn._reorder_linear_weight(rest, USUAL_TOKENS)

    def forward(self, inputs: Tensor) -> Tensor:
        evened = torch.addcmul(self._shift, inputs, self._stretch)
        # Small arrays go through NumPy, as each PyTorch call releases the GIL and must then wait to get it back.
        low, high = evened.amin(dim=-1, keepdim=True).numpy(), evened.amax(dim=-1, keepdim=True).numpy()
        step = np.maximum((high - low) / 254, _TINY)
        zero = np.ceil(-low / step)  # a whole level: after a GELU most channels are 0, and must stay so
        rest = np.concatenate([inputs.numpy().take(self._exact, axis=-1), zero * step], axis=-1)

        levels = evened.mul_(torch.from_numpy(1 / step)).add_(torch.from_numpy(zero + 0.5)).short().byte()
        products = torch.ops.onednn.qlinear_pointwise.default(
            levels, 1.0, 0, self._packed, self._steps, self._no_offsets, None, 1.0, 0, torch.float32, "none", [], ""
        )
        outputs: Tensor = torch.ops.mkldnn._linear_pointwise.default(
            torch.from_numpy(rest), self._rest, self._bias, "none", [], ""
        )
        return outputs.addcmul_(products, torch.from_numpy(step))


@contextmanager
def measuring_scales(network: nn.Module) -> Iterator[dict[str, Tensor]]:
    """Measures the inputs of each linear map that runs inside the block.

    When the block ends, the dictionary has a (3, channels) tensor for each: the centre, the spread and the peak.
    """
    seen: dict[str, list[Tensor]] = defaultdict(list)
    scales: dict[str, Tensor] = {}
    with ExitStack() as hooks:
        for name, module in network.named_modules():
            if isinstance(module, nn.Linear):
                hooks.enter_context(
                    module.register_forward_pre_hook(lambda _, given, name=name: seen[name].append(_scales(given[0])))
                )
        yield scales
    for name, passes in seen.items():
        centres, spreads, peaks = torch.stack(passes, dim=1)
        scales[name] = torch.stack([centres.mean(dim=0), spreads.mean(dim=0), peaks.amax(dim=0)]).half()


def _scales(inputs: Tensor) -> Tensor:
    """The centre is the median, as a few tokens are a thousand times larger than the rest and would shift a mean."""
    tokens = inputs.flatten(end_dim=-2).cpu()
    centre = tokens.median(dim=0).values
    return torch.stack([centre, (tokens - centre).square().mean(dim=0).sqrt(), (tokens - centre).abs().amax(dim=0)])


def _floored(sizes: Tensor) -> Tensor:
    return sizes.clamp(min=max(float(sizes.median()) / 10, _TINY))


def _unsaturating_steps(weight: Tensor) -> Tensor:
    """Returns each row's quantisation step, such that no two neighbouring weights add up to more than 128 steps.

    AVX2 adds two neighbouring products in 16 bits, which would otherwise overflow.
    """
    sizes = weight.abs().amax(dim=1).clamp(min=_TINY)
    if weight.shape[1] > 1:
        sizes = sizes.maximum((weight[:, 1::2] + weight[:, :-1:2]).abs_().amax(dim=1))
    return sizes / 127
