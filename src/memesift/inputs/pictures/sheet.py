"""Draws all the views that a model scored as one JPEG, for a moderator."""

import math
from collections.abc import Sequence
from io import BytesIO
from itertools import chain

from PIL import Image, ImageDraw, ImageFont, ImageOps

from memesift.inputs.pictures.frames import Frame, read_frames
from memesift.inputs.pictures.survey import Survey
from memesift.inputs.pictures.views import WHITE, View, render, render_from
from memesift.schema import limits

_LARGEST = (1600, 16_000)  # pixels; a page scrolls down, so a tall strip can stay legible
_PIXELS = 32_000_000  # of all its views together, before they are fitted to it
_WIDEST_ROW = 3  # times as wide as it is high
_MAX_ROWS = 16
_GAP, _GAP_COLOUR = 8, (128, 128, 128)
_HEADING = 0.07  # its height, as a share of the width of the frame below it


def contact_sheet(data: bytes, views: Sequence[View]) -> bytes:
    """Uses two columns, so a frame's light and dark backgrounds are side by side. Tiles are not drawn separately."""
    wholes = [view for view in views if view.tile is None]
    cells = [_folded(each) for each in render(data, wholes, _PIXELS // len(wholes))]
    return _as_jpeg(_grid(cells, columns=min(len(cells), 2)))


def video_sheet(data: bytes, survey: Survey, scored: Sequence[Frame]) -> bytes:
    """Puts each frame under its time, and the collages last. Only a moderator will judge the skipped frames."""
    wholes, skipped = [view for view in survey.views if view.tile is None], [View(n, WHITE) for n in survey.skipped]
    views = wholes + skipped
    images = render_from(chain(scored, read_frames(data, survey.skipped)), views, _PIXELS // len(views))
    cells = []
    for view, image in sorted(
        zip(views, images, strict=True), key=lambda each: (each[0].frame < 0, abs(each[0].frame))
    ):
        heading = f"{view.frame / limits.VIDEO_SAMPLES_PER_SECOND:g} s" if view.frame >= 0 else "From other frames"
        cells.append(_under_heading(_folded(image), f"{heading}, not scored" if view in skipped else heading))
    return _as_jpeg(_grid(cells, columns=min(len(cells), 4 if cells[0].height > cells[0].width else 2)))


def _under_heading(image: Image.Image, heading: str) -> Image.Image:
    height = max(14, round(_HEADING * image.width))
    cell = ImageOps.expand(image, (0, height, 0, 0), "black")
    ImageDraw.Draw(cell).text((height / 4, height / 2), heading, "white", ImageFont.load_default(0.7 * height), "lm")
    return cell


def _as_jpeg(sheet: Image.Image) -> bytes:
    file = BytesIO()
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
