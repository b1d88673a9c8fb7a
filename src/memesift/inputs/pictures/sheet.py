"""Draws all the views that a model scored as one JPEG, for a moderator."""

import math
from collections.abc import Sequence
from io import BytesIO

from PIL import Image

from memesift.inputs.pictures.views import View, render

_LARGEST = (1600, 16_000)  # pixels; a page scrolls down, so a tall strip can stay legible
_PIXELS = 32_000_000  # of all its views together, before they are fitted to it
_WIDEST_ROW = 3  # times as wide as it is high
_MAX_ROWS = 16
_GAP, _GAP_COLOUR = 8, (128, 128, 128)


def contact_sheet(data: bytes, views: Sequence[View]) -> bytes:
    """Uses two columns, so a frame's light and dark backgrounds are side by side. Tiles are not drawn separately."""
    wholes = [view for view in views if view.tile is None]
    cells = [_folded(each) for each in render(data, wholes, _PIXELS // len(wholes))]
    sheet, file = _grid(cells, columns=min(len(cells), 2)), BytesIO()
    sheet.save(file, "JPEG", quality=90)
    return file.getvalue()


def _folded(image: Image.Image) -> Image.Image:
    """Breaks a wide strip into rows, like a line of text."""
    rows = min(math.ceil(image.width / max(_WIDEST_ROW * image.height, _LARGEST[0])), _MAX_ROWS)
    width = math.ceil(image.width / rows)
    return _grid([image.crop((row * width, 0, (row + 1) * width, image.height)) for row in range(rows)], columns=1)


def _grid(cells: Sequence[Image.Image], columns: int) -> Image.Image:
    rows = math.ceil(len(cells) / columns)
    for cell in cells:
        cell.thumbnail(((_LARGEST[0] + _GAP) // columns - _GAP, (_LARGEST[1] + _GAP) // rows - _GAP), reducing_gap=None)
    width, height = (max(cell.size[axis] for cell in cells) + _GAP for axis in (0, 1))
    grid = Image.new("RGB", (columns * width - _GAP, rows * height - _GAP), _GAP_COLOUR)
    for number, cell in enumerate(cells):
        grid.paste(cell, (number % columns * width, number // columns * height))
    return grid
