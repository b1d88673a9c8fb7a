"""Linear maps in 8 bits. A change to their arithmetic changes features, and needs a new `METHOD`."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from memesift.models.engine.int8_kernels import fastest_products

METHOD = 1
USUAL_TOKENS = 128
"""The number of tokens for which packed weights are laid out. It affects only speed."""

_EXACT_CHANNELS = 31
_SPREAD_MOVED, _WEIGHT_MOVED = 0.3, 0.5
_TINY = 1e-12


class Int8Linears(nn.Module):
    """Linear maps of one shape that read the same inputs. A call costs less than a call to each would.

    Weights are quantised by row and inputs by token, so that tokens do not affect each other. A transformer's inputs
    have a few channels that are far larger than the rest. Given their scales, each channel is centred and balanced
    against its weights (SmoothQuant), and the largest stay in fp32 (LLM.int8).
    """

    def __init__(self, linears: Sequence[tuple[nn.Linear, Tensor | None]]) -> None:
        """Each linear map comes with the scales of its inputs, if they were measured."""
        super().__init__()
        maps = [_quantised(linear, scales) for linear, scales in linears]
        self._stretch = torch.stack([each.stretch for each in maps])
        self._shift = torch.stack([each.shift for each in maps])
        self._exact = np.stack([each.exact for each in maps])
        self._products = fastest_products([each.levels for each in maps], [each.steps for each in maps])
        self._rests = [(torch.ops.mkldnn._reorder_linear_weight(each.rest, USUAL_TOKENS), each.bias) for each in maps]

    def forward(self, inputs: Tensor) -> list[Tensor]:
        # Whatever is small or only a view goes through NumPy. A call to PyTorch takes several times as long, and
        # releases the GIL, which it must then wait to get back.
        given = inputs.numpy()
        evened = torch.addcmul(self._shift, torch.from_numpy(given[..., None, :]), self._stretch)
        values = evened.numpy()  # (..., maps, channels)
        low, high = values.min(axis=-1, keepdims=True), values.max(axis=-1, keepdims=True)
        with np.errstate(all="ignore"):  # a token that is not a number stays so, through its step
            step = np.maximum((high - low) / 254, _TINY)
            zero = np.ceil(-low / step)  # a whole level: after a GELU most channels are 0, and must stay so
            rest = np.concatenate([given.take(self._exact, axis=-1), zero * step], axis=-1)
            evened.mul_(torch.from_numpy(1 / step)).add_(torch.from_numpy(zero + 0.5))
            products = self._products(values.astype(np.uint8, order="C"))

        outputs = []
        for at, (weight, bias) in enumerate(self._rests):
            in_fp32 = torch.from_numpy(np.ascontiguousarray(rest[..., at, :]))
            found = torch.ops.mkldnn._linear_pointwise.default(in_fp32, weight, bias, "none", [], "")
            outputs.append(found.addcmul_(torch.from_numpy(products[at]), torch.from_numpy(step[..., at, :])))
        return outputs


class Int8Linear(nn.Module):
    def __init__(self, linear: nn.Linear, scales: Tensor | None) -> None:
        super().__init__()
        self._only_map = Int8Linears([(linear, scales)]).forward

    def forward(self, inputs: Tensor) -> Tensor:
        return self._only_map(inputs)[0]


class _Quantised(NamedTuple):
    """A linear map in two parts. One multiplies `inputs * stretch + shift` in int8, and the rest is in fp32."""

    stretch: Tensor
    shift: Tensor
    levels: Tensor
    """The weights in int8. Each row is in units of its entry in `steps`."""
    steps: Tensor
    exact: Tensor
    """The channels that stay in fp32."""
    rest: Tensor
    """The weights of those channels, and a last column that takes the inputs' zero point off the int8 products."""
    bias: Tensor


def _quantised(linear: nn.Linear, scales: Tensor | None) -> _Quantised:
    weight, width = linear.weight, linear.in_features
    centre, spread, peak = (torch.zeros(width), torch.ones(width), None) if scales is None else scales.float()
    shrink = _floored(spread) ** _SPREAD_MOVED / _floored(weight.square().sum(dim=0).sqrt()) ** _WEIGHT_MOVED
    exact = torch.arange(0) if peak is None else (peak / shrink).topk(min(_EXACT_CHANNELS, width)).indices
    centre, stretch = centre.index_fill(0, exact, 0), (1 / shrink).index_fill(0, exact, 0)

    evened = weight * shrink.index_fill(0, exact, 0)
    steps = _unsaturating_steps(evened)
    levels = evened.div_(steps[:, None]).round_()
    bias = weight @ centre + (0 if linear.bias is None else linear.bias)
    rest = torch.column_stack([weight.index_select(1, exact), -levels.sum(dim=1) * steps])
    return _Quantised(stretch, -centre * stretch, levels.short().char(), steps, exact, rest, bias)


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
