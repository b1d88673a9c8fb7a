"""Finds writing in a video's sample without OCR, as edges that face in all four directions within a small cell.

The arithmetic is in integers, so the result is the same on every machine.
"""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from memesift.inputs.pictures.views import Box, Size

CELL = 8  # pixels on a side, so that a cell's edges in one direction are the bits of one uint64
MIN_WRITING = 12  # edges in each direction. A word of three small letters has about 20

# Levels between neighbouring pixels. The gaps keep compression noise from counting as change.
_BOLD, _SHARP, _FAINT = 64, 40, 16
_SCALES = (
    1,
    2,
    2,
    2,
    4,
)  # of the brightness, the two colours, and the reduced copies in which large letters fit a cell
_THUMBNAIL_SIDE = 16
_MIN_WRITING_IN_A_ROW = 4

Planes = Sequence[NDArray[np.uint8]]
"""A sample's brightness, with sides that are multiples of 32, and then its two colours at half that size."""
Edges = NDArray[np.uint64]  # (4 directions, cells)


class Look(NamedTuple):
    size: Size
    thumbnail: NDArray[np.int32]
    bold: Edges
    sharp: Edges
    faint: Edges

    @classmethod
    def of(cls, planes: Planes) -> Self:
        images = [Image.fromarray(each) for each in planes]
        small = [np.asarray(each.resize((_THUMBNAIL_SIDE,) * 2, Image.Resampling.BOX)) for each in images]
        reduced = [np.asarray(images[0].reduce(scale)) for scale in _SCALES[len(planes) :]]
        gradients = [_gradients(each) for each in (*planes, *reduced)]
        edges = (np.hstack([_by_cell(each >= level) for each in gradients]) for level in (_BOLD, _SHARP, _FAINT))
        return cls(images[0].size, np.stack(small).astype(np.int32), *edges)


class Writing(NamedTuple):
    """The cells that have edges in all directions. They are few, so comparing only those saves most of the time."""

    size: Size
    cells: NDArray[np.intp]
    edges: Edges

    @classmethod
    def of(cls, edges: Edges, size: Size) -> Self:
        cells = np.flatnonzero(edges.all(axis=0))
        return cls(size, cells, edges.take(cells, axis=1))

    @property
    def amount(self) -> int:
        return int(writing_by_cell(self.edges).sum())

    def missing_from(self, look: Look) -> "Writing":
        return Writing(self.size, self.cells, self.edges & ~look.faint.take(self.cells, axis=1))

    def missing_from_either(self, inside: Look, box: Box, outside: Look) -> "Writing":
        """Compares the cells whose writing has its centre in the box with one sample, and the rest with another."""
        lefts, tops, rights, bottoms = self.boxes()
        x, y = (lefts + rights) // 2, (tops + bottoms) // 2
        is_inside = (box[0] <= x) & (x < box[2]) & (box[1] <= y) & (y < box[3])
        return self._replace(edges=np.where(is_inside, *(self.missing_from(each).edges for each in (inside, outside))))

    def lines(self) -> list["Writing"]:
        """Splits it at the rows that have next to no writing, and leaves out the parts that are too little to read."""
        written = self._only(self.edges.all(axis=0))
        _, tops, _, bottoms = written.boxes()
        rows = np.arange(self.size[1])[:, None]
        is_written = ((tops <= rows) & (rows < bottoms)) @ writing_by_cell(written.edges).astype(int)
        ends = np.flatnonzero(np.diff(is_written >= _MIN_WRITING_IN_A_ROW, prepend=False, append=False))
        lines = (written.between(top, bottom) for top, bottom in ends.reshape(-1, 2))
        return [line for line in lines if line.amount >= MIN_WRITING]

    def between(self, top: int, bottom: int) -> "Writing":
        _, tops, _, bottoms = self.boxes()
        return self._only((2 * top <= tops + bottoms) & (tops + bottoms < 2 * bottom))

    def box(self) -> Box:
        """Leaves out a little at the top and the bottom, as the odd cell of a background stays in place too."""
        written = self._only(self.edges.all(axis=0))
        lefts, tops, rights, bottoms = written.boxes()
        amounts, stray = writing_by_cell(written.edges), min(MIN_WRITING - 1, self.amount // 16)
        tops, bottoms = (np.sort(np.repeat(each, amounts)) for each in (tops, bottoms))
        return int(lefts.min()), int(tops[stray]), int(rights.max()), int(bottoms[-1 - stray])

    def length(self) -> int:
        """Counts the columns of pixels that have more than a stray edge, whichever way the edges face."""
        lefts, _, rights, _ = self._only(np.bitwise_count(self.edges).sum(axis=0) >= len(self.edges)).boxes()
        columns = np.arange(self.size[0])[:, None]
        return int(((lefts <= columns) & (columns < rights)).any(axis=1).sum())

    def boxes(self) -> NDArray[np.intp]:
        """Returns the box around each cell's edges, as (left, top, right or bottom; cell)."""
        pixels = np.unpackbits(np.bitwise_or.reduce(self.edges).view(np.uint8)).reshape(-1, CELL, CELL)
        left, top, scale = cell_places(self.size)[:, self.cells]
        filled = np.stack([pixels.any(axis=1), pixels.any(axis=2)])
        within = np.vstack([filled.argmax(axis=2), CELL - filled[..., ::-1].argmax(axis=2)])
        return np.asarray(np.stack([left, top, left, top]) + scale * within)

    def _only(self, wanted: NDArray[np.bool_] | np.bool_) -> "Writing":
        return Writing(self.size, self.cells[wanted], self.edges[:, wanted])


def writing_by_cell(edges: Edges) -> NDArray[np.uint8]:
    """Counts each cell's edges in the direction that has fewest, so that an outline or a horizon counts for nothing."""
    return np.asarray(np.bitwise_count(edges).min(axis=0))


@cache
def cell_places(size: Size) -> NDArray[np.intp]:
    """Returns each cell's left, top and scale in pixels of the brightness. The cells of each plane go row by row."""
    places = []
    for scale in _SCALES:
        tops, lefts = np.mgrid[0 : size[1] : CELL * scale, 0 : size[0] : CELL * scale].reshape(2, -1)
        places.append(np.stack([lefts, tops, np.full_like(tops, scale)]))
    return np.hstack(places)


def brightness_edges(edges: Edges, size: Size) -> NDArray[np.bool_]:
    """Returns the edges of the brightness at its full size, as (direction, row, column)."""
    across, down = (side // CELL for side in size)
    cells = np.ascontiguousarray(edges[:, : across * down]).view(np.uint8).reshape(-1, down, across, CELL)
    return np.unpackbits(cells.swapaxes(2, 3).ravel()).reshape(-1, size[1], size[0]).view(np.bool_)


def _gradients(plane: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Returns by how much each pixel is darker than its neighbour in each of the four directions."""
    padded = np.pad(plane, 1, "edge")
    neighbours = np.stack([padded[1:-1, 2:], padded[1:-1, :-2], padded[2:, 1:-1], padded[:-2, 1:-1]])
    return np.maximum(neighbours, plane) - plane


def _by_cell(edges: NDArray[np.bool_]) -> Edges:
    directions, height, _ = edges.shape
    rows = np.packbits(edges).reshape(directions, height // CELL, CELL, -1)
    return np.ascontiguousarray(rows.swapaxes(2, 3)).view(np.uint64).reshape(directions, -1)
