"""Blends a video's samples into the one picture by which its copies are recognised.

No single frame will do: unrelated videos share fades, logos and stock shots, and trimming moves every position. Two
blends are about as alike as the share of their time that the videos have in common.
"""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageFilter

from memesift.inputs.pictures.fingerprints import is_plain

SIDE = 128

_MIN_SHARE = 0.5  # of the samples must not be plain, or else a closing logo could stand for a dark video
_ANOTHER_SIGHT = 30**2  # the mean squared difference from which two samples have nothing in common
_CHANGING = 20  # the standard deviation over time of a pixel that is no part of a border or a watermark


def blend(samples: Sequence[Image.Image]) -> Image.Image | None:
    """Takes grey squares of `SIDE` pixels. Returns None if most are plain. A still video's blend is its frame."""
    shown = [each for each in samples if not is_plain(each)]
    if len(shown) < _MIN_SHARE * len(samples):
        return None
    pixels, small = (np.stack([np.asarray(each.reduce(factor), np.float32) for each in shown]) for factor in (1, 4))

    # Each sight is weighted by the root of its duration, so that its share of the variance is its share of the time.
    rows = small.reshape(len(small), -1)
    squares = np.square(rows).mean(axis=1)
    differences = squares[:, None] + squares - 2 * rows @ rows.T / rows.shape[1]
    weights = np.maximum(0, 1 - differences / _ANOTHER_SIGHT).sum(axis=1) ** -0.5
    fading = weights.sum() / len(weights) ** 0.5
    weights /= 1 + np.sqrt(sum(np.square(np.diff(small, axis=axis)).mean(axis=(1, 2)) for axis in (1, 2)))  # contrast
    mean = np.average(pixels, axis=0, weights=weights)

    # Averaging fades only what changes. Unless that is undone, a watermark or a border is all that is left.
    deviation = Image.fromarray(pixels.std(axis=0).astype(np.uint8)).filter(ImageFilter.MinFilter(5))
    changing = np.minimum(1, np.asarray(deviation) / _CHANGING)
    level = np.average(mean, weights=changing + 1e-6)
    restored = level + (mean - level) * (1 + (fading - 1) * changing)
    return Image.fromarray(restored.clip(0, 255).round().astype(np.uint8))
