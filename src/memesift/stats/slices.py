"""Groups a file's rows by their value in a column."""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

MAX_SLICES = 12
_EMPTY = "(empty)"

Slices = list[tuple[str, list[int]]]
"""Each slice's name, and the positions of its rows."""


def by_value(cells: Sequence[object]) -> Slices:
    """Returns a slice for each value, the largest first. A row that holds a list is in a slice for each member."""
    found = defaultdict(list)
    for position, cell in enumerate(cells):
        for name in dict.fromkeys(map(_name, cell if isinstance(cell, list) and cell else [cell])):
            found[name].append(position)
    return sorted(found.items(), key=lambda each: -len(each[1]))


def slice_cells(cells: Sequence[object]) -> Slices:
    """Returns at most `MAX_SLICES` slices: many numbers are cut at quartiles, and the rarest names are pooled."""
    slices = by_value(cells)
    if len(slices) <= MAX_SLICES:
        return slices
    if all(_is_number(name) for name, _ in slices if name != _EMPTY):
        return _by_quartile(slices)
    rest = slices[MAX_SLICES - 1 :]
    return [*slices[: MAX_SLICES - 1], (f"({len(rest)} others)", sorted({at for _, rows in rest for at in rows}))]


def _by_quartile(slices: Slices) -> Slices:
    numbers = sorted((each for each in slices if each[0] != _EMPTY), key=lambda each: float(each[0]))
    sizes = np.array([len(rows) for _, rows in numbers])
    quarters = defaultdict(list)
    for quarter, each in zip(4 * (sizes.cumsum() - sizes) // sizes.sum(), numbers, strict=True):
        quarters[quarter].append(each)
    return [
        (" to ".join(dict.fromkeys([some[0][0], some[-1][0]])), sorted({at for _, rows in some for at in rows}))
        for some in quarters.values()
    ] + [each for each in slices if each[0] == _EMPTY]


def _name(cell: object) -> str:
    return _EMPTY if cell in (None, []) or cell != cell else str(cell).strip() or _EMPTY  # NaN is unequal to itself


def _is_number(name: str) -> bool:
    try:
        return math.isfinite(float(name))
    except ValueError:
        return False
