"""Puts lines in the order in which a person reads them, and joins their text."""

from collections.abc import Sequence

import numpy as np
import regex
from numpy.typing import NDArray

from memesift.inputs.reader.lines import Line

_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\u3001\u3002\u30fc\uff01-\uff1f]"
_SPACE_IN_UNSPACED_SCRIPT = regex.compile(f"(?<={_UNSPACED}) (?={_UNSPACED})")


def join_lines(lines: Sequence[Line]) -> str:
    if not lines:
        return ""
    text = " ".join(lines[index].text for index in _cut(np.arange(len(lines)), _extents(lines)))
    return _SPACE_IN_UNSPACED_SCRIPT.sub("", text)


def _extents(lines: Sequence[Line]) -> NDArray[np.float64]:
    """Returns where each line starts and ends, as (line, start or end, across or down), with the writing upright."""
    corners = np.array([line.box for line in lines])
    directions = (corners[:, 1] - corners[:, 0]) / [[line.box.length] for line in lines]
    agreement = (directions @ directions.T > 0.98) @ np.array([line.box.area for line in lines])
    x, y = directions[agreement.argmax()]
    upright = corners @ np.array([[x, -y], [y, x]])
    # Boxes have margins, so those of neighbours overlap. The middle of each one does not.
    inset = np.array([[line.box.height / 4] for line in lines])
    return np.stack([upright.min(axis=1) + inset, upright.max(axis=1) - inset], axis=1)


def _cut(indices: NDArray[np.intp], extents: NDArray[np.float64]) -> list[int]:
    """Orders lines by the recursive XY-cut, which splits them at the widest empty band between rows or columns."""
    widest, parts = 0.0, None
    for axis in (1, 0):
        ordered = indices[extents[indices, 0, axis].argsort(kind="stable")]
        gaps = extents[ordered[1:], 0, axis] - np.maximum.accumulate(extents[ordered[:-1], 1, axis])
        if gaps.size and gaps.max() > widest:
            widest, parts = gaps.max(), np.split(ordered, [gaps.argmax() + 1])
    if parts is None:
        return sorted(map(int, indices), key=lambda index: extents[index, :, 1].sum())
    return [index for part in parts for index in _cut(part, extents)]
