"""Finds a picture inside its borders, and inside the frame of a screenshot."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from memesift.matching.signatures import BLANK

Grey = NDArray[np.uint8]
Shades = NDArray[np.bool_]
"""A set of grey levels, as a flag for each of the 256."""

_EVEN_LINE = 20  # grey levels between the darkest and the lightest pixel of a border's row or column
_BLENDED = 2  # pixels at each end of a line, which may be mixed with what was beside them
_SAME_SHADE = 10  # grey levels
_SMALLEST_SIDE = 16  # pixels
_FRAME_ON_EDGE = 0.25  # the least share of the outermost pixels that have the frame's shade
_FILLED = 0.5  # a part in which more than this differs from the frame is a picture. Text fills less
_SMALLEST_INSIDE, _LARGEST_INSIDE = 0.03, 0.9  # of the area within the borders
_CELL = 8  # pixels
_PANEL_WIDTH, _PANEL_HEIGHT = 8, 0.65  # pixels in a row, and the share of the rows
_COST_OF_WIDTH = 6  # pixels of each column, so that a page's header loses to a picture of the same area
_PANEL_NOISE = 4  # grey levels
_CARD_ON_EDGE = 0.6  # the least share of the outermost pixels of a card that have its shade
_CARD_CONTRAST = 40  # grey levels from the page's shade. Beyond that it is taken for a meme's own border


class Region(NamedTuple):
    top: int
    bottom: int
    left: int
    right: int

    @property
    def height(self) -> int:
        return self.bottom - self.top

    @property
    def width(self) -> int:
        return self.right - self.left

    def of(self, pixels: Grey) -> Grey:
        return pixels[self.top : self.bottom, self.left : self.right]

    def inside(self, outer: "Region") -> "Region":
        """Converts a region that is measured from the corner of `outer` to the coordinates that `outer` is in."""
        return Region(self.top + outer.top, self.bottom + outer.top, self.left + outer.left, self.right + outer.left)


class Trimmed(NamedTuple):
    contents: list[Region]
    """The picture without any even margins and, if that is a page with a picture on it, also that picture."""
    pasted: list[Region]
    """Where another picture, with its own margins, may have been pasted: inside one border, or on a page."""


def trim(grey: Grey) -> Trimmed:
    whole = Region(0, grey.shape[0], 0, grey.shape[1])
    outer, bordered = _without_margins(grey, whole), _inside_one_border(grey)
    contents, pasted = [outer], [bordered] if bordered and bordered != whole else []
    if framed := _picture_on_page(outer.of(grey)):
        inner = _without_margins(grey, framed := framed.inside(outer))
        share = framed.height * framed.width / (outer.height * outer.width)
        if _SMALLEST_INSIDE <= share <= _LARGEST_INSIDE and commonest_shade(inner.of(grey))[1] < BLANK:
            contents.append(inner)
            pasted.append(framed)
    return Trimmed(contents, pasted)


def at_full_size(region: Region, side: int, image: Image.Image) -> Region:
    """Scales up a region of a square thumbnail, and moves each of its edges to the sharpest line close by."""

    def edge(place: int, is_row: bool) -> int:
        length = image.height if is_row else image.width
        if place in (0, side):
            return place * length // side
        start, end = max((place - 1) * length // side - 1, 0), min((place + 1) * length // side + 2, length)
        strip = image.crop((0, start, image.width, end) if is_row else (start, 0, end, image.height)).convert("L")
        steps = np.abs(np.diff(np.asarray(strip, np.int16), axis=0 if is_row else 1)).sum(axis=1 if is_row else 0)
        return start + 1 + int(steps.argmax()) if steps.size else start

    top, left = edge(region.top, is_row=True), edge(region.left, is_row=False)
    return Region(
        top, max(edge(region.bottom, is_row=True), top + 1), left, max(edge(region.right, is_row=False), left + 1)
    )


def commonest_shade(grey: Grey) -> tuple[int, float]:
    """Returns the commonest grey level, and the share of the pixels that are close to it."""
    counts = np.bincount(grey.ravel(), minlength=256)
    shade = int(np.convolve(counts, [1, 2, 3, 2, 1], "same").argmax())
    return shade, float(counts[max(shade - _SAME_SHADE, 0) : shade + _SAME_SHADE + 1].sum() / grey.size)


def _without_margins(grey: Grey, region: Region) -> Region:
    """Strips even rows and columns from the edges repeatedly, as one border may lie inside another."""
    while True:
        pixels = region.of(grey)
        rows, columns = (
            np.flatnonzero(np.ptp(lines[:, _BLENDED:-_BLENDED], axis=1) > _EVEN_LINE) for lines in (pixels, pixels.T)
        )
        if not (rows.size and columns.size):
            return region
        smaller = Region(int(rows[0]), int(rows[-1]) + 1, int(columns[0]), int(columns[-1]) + 1).inside(region)
        if smaller == region or min(smaller.height, smaller.width) < _SMALLEST_SIDE:
            return region
        region = smaller


def _inside_one_border(grey: Grey) -> Region | None:
    """Strips only the rows and columns that have the corner's shade."""
    differs = np.abs(grey.astype(np.int16) - grey[0, 0]) > _EVEN_LINE
    rows, columns = (np.flatnonzero(differs.any(axis=axis)) for axis in (1, 0))
    if min(rows.size, columns.size) < _SMALLEST_SIDE:
        return None
    return Region(int(rows[0]), int(rows[-1]) + 1, int(columns[0]), int(columns[-1]) + 1)


def _picture_on_page(grey: Grey) -> Region | None:
    """Returns the main picture on a page, whose background may have panels and cards of other shades."""
    page, share = _shade_of_edge(grey)
    if share < _FRAME_ON_EDGE or not (found := _fullest_rectangle(grey, _shades_near(page) | _panel_shades(grey))):
        return None
    card, share = _shade_of_edge(found.of(grey)[1:-1, 1:-1])
    is_a_card = share >= _CARD_ON_EDGE and abs(card - page) <= _CARD_CONTRAST
    on_card = _fullest_rectangle(found.of(grey), _shades_near(card)) if is_a_card else None
    return on_card.inside(found) if on_card else found


def _shade_of_edge(grey: Grey) -> tuple[int, float]:
    return commonest_shade(np.concatenate([grey[0], grey[-1], grey[:, 0], grey[:, -1]]))


def _shades_near(shade: int) -> Shades:
    return np.asarray(np.abs(np.arange(256) - shade) <= _SAME_SHADE)


def _fullest_rectangle(grey: Grey, background: Shades) -> Region | None:
    """Returns the rectangle that holds the most pixels unlike the background, and the fewest like it."""
    gains = (~background - np.float32(_FILLED)).take(grey)
    # Every band of rows is tried on a coarse grid, and then the edges are placed to the pixel.
    cells = np.add.reduceat(np.add.reduceat(gains, range(0, len(gains), _CELL)), range(0, gains.shape[1], _CELL), 1)
    sums = np.pad(cells.cumsum(axis=0).cumsum(axis=1), ((1, 0), (1, 0)))
    tops, bottoms = np.triu_indices(len(sums), 1)
    bands = sums[bottoms] - sums[tops] - _COST_OF_WIDTH * _CELL * np.arange(sums.shape[1])
    band = (bands - np.minimum.accumulate(bands, axis=1)).max(axis=1).argmax()
    left, right = _best_run(gains[_CELL * tops[band] : _CELL * bottoms[band]].sum(axis=0))
    top, bottom = _best_run(gains[:, left:right].sum(axis=1))
    return Region(top, bottom, left, right) if min(bottom - top, right - left) >= _SMALLEST_SIDE else None


def _panel_shades(grey: Grey) -> Shades:
    """Returns the shades that run down most of a page, as those of a sidebar or of a column of cards do."""
    is_even = grey[:, 1:] == grey[:, :-1]
    places = (grey[:, 1:] + 256 * np.arange(len(grey))[:, None])[is_even]
    counts = np.bincount(places, minlength=256 * len(grey)).reshape(-1, 256)  # (row, grey level)
    runs_down = (counts >= _PANEL_WIDTH).mean(axis=0) >= _PANEL_HEIGHT
    return np.convolve(runs_down, np.ones(2 * _PANEL_NOISE + 1), "same") > 0


def _best_run(gains: NDArray[np.floating]) -> tuple[int, int]:
    """Returns the start and the end of the run with the largest sum. It is empty if no sum is positive."""
    sums = np.concatenate([[0], gains.cumsum()])
    end = int((sums - np.minimum.accumulate(sums)).argmax())
    return int(sums[: end + 1].argmin()), end
