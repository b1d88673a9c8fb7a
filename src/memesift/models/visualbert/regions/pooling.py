"""A faster CPU version of torchvision's multi-scale RoIAlign, which loops over the channels one at a time."""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding_bag
from torchvision.ops.poolers import LevelMapper

SCALES = (1 / 4, 1 / 8, 1 / 16, 1 / 32)
LEVELS = LevelMapper(2, 5)

_BINS, _SAMPLES = 7, 2


class PixelPooling(nn.Module):
    """Computes each bin, a weighted sum of 16 pixels, with `embedding_bag`, which reads all channels at once."""

    def forward(self, pyramid: Mapping[str, Tensor], boxes: Sequence[Tensor], *_: object) -> Tensor:
        """Pools the boxes of one picture. Returns (boxes, channels, bins, bins)."""
        levels, maps = LEVELS(boxes), list(pyramid.values())
        pooled = torch.empty(len(levels), _BINS, _BINS, maps[0].shape[1])
        for level, scale in enumerate(SCALES):
            pooled[levels == level] = _pool(maps[level][0].permute(1, 2, 0), boxes[0][levels == level] * scale)
        return pooled.permute(0, 3, 1, 2)


def _pool(grid: Tensor, boxes: Tensor) -> Tensor:
    """`grid` is (height, width, channels)."""
    height, width, channels = grid.shape
    columns, across = _taps(boxes[:, 0], boxes[:, 2], width)
    rows, down = _taps(boxes[:, 1], boxes[:, 3], height)
    pixels = (rows[:, :, None, :, None] * width + columns[:, None, :, None, :]).flatten(3).flatten(0, 2)
    weights = (down[:, :, None, :, None] * across[:, None, :, None, :]).flatten(3).flatten(0, 2)
    sums = embedding_bag(pixels, grid.reshape(-1, channels), mode="sum", per_sample_weights=weights)
    return sums.view(len(boxes), _BINS, _BINS, channels)


def _taps(start: Tensor, end: Tensor, size: int) -> tuple[Tensor, Tensor]:
    """Returns the two pixels beside each sample along one axis, and their weights: (boxes, bins, 2 x samples)."""
    middles = (torch.arange(_BINS * _SAMPLES).view(_BINS, _SAMPLES) + 0.5) / (_BINS * _SAMPLES)
    at = start[:, None, None] + (end - start).clamp(min=1)[:, None, None] * middles
    share, at = (at <= size) / _SAMPLES, at.clamp(0, size - 1)
    pixels = torch.cat([at.floor(), at.ceil()], dim=2).long()
    return pixels, torch.cat([(1 - at.frac()) * share, at.frac() * share], dim=2)
