"""Finds the writing of a video that scrolls, crawls or only flashes.

Much else that moves has sharp detail, so this writing must also be bold and lie in a line.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from memesift.inputs.pictures.edges import CELL, Edges, Look, brightness_edges, cell_places, writing_by_cell
from memesift.inputs.pictures.views import Size

_LINE, _WRITTEN_IN_A_LINE = 8, 4  # cells
_MIN_WRITING_IN_A_CELL = 2
_NEW_SHARE = 1 / 4  # of its edges. Other words in the same place have half of them or more by chance
_STILL_SHARE = 0.9


class MovingWriting:
    """Follows the writing from sample to sample, so that words that have only moved are not taken for new ones."""

    def __init__(self) -> None:
        self._last: tuple[NDArray[np.complexfloating], NDArray[np.bool_]] | None = None

    def new_in(self, look: Look, after: Look, in_place: Edges) -> Edges:
        """Returns a sample's brief or moving writing, unless it was seen before. `in_place` is what stays longer."""
        moving = look.bold & ~in_place
        moving *= _near_a_line(moving, look.size)
        if np.bitwise_count(moving & after.sharp).sum() >= _STILL_SHARE * np.bitwise_count(moving).sum():
            return moving  # there is none, or it flashes without moving
        pixels = brightness_edges(moving, look.size)
        spectrum = np.fft.rfft2(pixels[0].astype(np.float32) - pixels[1])
        if self._last:
            last_spectrum, last_pixels = self._last
            overlaps = np.rint(np.fft.irfft2(spectrum * last_spectrum.conj()))  # whole numbers, on any machine
            moved = np.roll(last_pixels, np.unravel_index(overlaps.argmax(), overlaps.shape), axis=(1, 2))
            if np.count_nonzero(pixels & ~moved) <= _NEW_SHARE * np.count_nonzero(pixels):
                return np.zeros_like(moving)
        self._last = spectrum, brightness_edges(look.faint, look.size)
        return moving


def _near_a_line(edges: Edges, size: Size) -> NDArray[np.bool_]:
    """Returns, for each cell, whether it is in or beside a row in which enough neighbouring cells are written."""
    _, tops, scales = cell_places(size)
    is_written, near = writing_by_cell(edges) >= _MIN_WRITING_IN_A_CELL, np.zeros(len(tops), bool)
    for scale in (1, 2):
        cells, side = is_written[scales == scale].reshape(-1, size[0] // CELL // scale), CELL * scale
        if cells.any() and cells.shape[1] >= _LINE:
            rows = (sliding_window_view(cells, _LINE, axis=1).sum(axis=2) >= _WRITTEN_IN_A_LINE).any(axis=1)
            for top in np.flatnonzero(rows) * side % size[1]:
                near |= (scales <= scale) & (abs(tops - top) <= side)
    return near
