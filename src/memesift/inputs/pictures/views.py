"""Chooses which frames, backgrounds and tiles of a picture are scored."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageChops

from memesift.inputs.pictures.frames import Frame, read_frames
from memesift.schema import limits

WHITE, BLACK = 255, 0

_FRAMES_SCORED = limits.PICTURE_VIEWS // 2  # each may need two backgrounds
_STRIP = 3  # times as long as it is wide. A model still copes with less, squeezed into its square
_THINNEST = 8  # pixels; nothing can be read in less
_PIXELS_OF_A_VIEW = 1_500_000  # more than any encoder takes

Size = tuple[int, int]
Box = tuple[int, int, int, int]


class View(NamedTuple):
    frame: int
    background: int
    tile: Box | None = None


class Shape(NamedTuple):
    """The properties of a frame that its views depend on."""

    frame: int
    size: Size
    transparent: bool


def choose_frames(thumbnails: NDArray[np.uint8], milliseconds: Sequence[float]) -> list[int]:
    """Chooses the first frame, the one shown longest, then repeatedly the one least like those chosen.

    So a frame that only flashes is not missed. `thumbnails` has a row for each distinct frame.
    """
    chosen: list[int] = []
    seeds, nearest = [0, int(np.argmax(milliseconds))], np.full(len(thumbnails), np.inf)
    while len(chosen) < min(len(thumbnails), _FRAMES_SCORED):
        chosen.append(row := next((seed for seed in seeds if nearest[seed] >= 0), int(nearest.argmax())))
        nearest = np.minimum(nearest, np.square(thumbnails.astype(np.int32) - thumbnails[row]).sum(axis=1))
        nearest[row] = -1
    return sorted(chosen)


def plan(shapes: Sequence[Shape]) -> tuple[View, ...]:
    """Returns each whole frame on each background that changes it, with tiles up to the limit on views."""
    wholes = [(shape, ground) for shape in shapes for ground in ((WHITE, BLACK) if shape.transparent else (WHITE,))]
    room = limits.PICTURE_VIEWS // len(wholes) - 1
    return tuple(
        View(shape.frame, ground, tile) for shape, ground in wholes for tile in (None, *tiles(shape.size, room))
    )


def tiles(size: Size, limit: int) -> list[Box]:
    """Cuts a strip into tiles that overlap by half, so any square is whole in one. A low `limit` makes them longer."""
    across, along = sorted(size)
    if along <= _STRIP * across or across < _THINNEST or limit < 2:
        return []
    steps = min(along // across, limit + 1)
    edges = [along * step // steps for step in range(steps + 1)]
    spans = zip(edges, edges[2:], strict=False)
    return [(start, 0, end, across) if size[0] == along else (0, start, across, end) for start, end in spans]


def render(data: bytes, views: Sequence[View], max_pixels: int = _PIXELS_OF_A_VIEW) -> list[Image.Image]:
    """Renders the views in one pass over the file. They must be in the order of their frames."""
    return render_from(read_frames(data, {view.frame for view in views}), views, max_pixels)


def render_from(
    frames: Iterable[Frame], views: Sequence[View], max_pixels: int = _PIXELS_OF_A_VIEW
) -> list[Image.Image]:
    return [
        on_background(_shrunk(frame.pixels.crop(view.tile) if view.tile else frame.pixels, max_pixels), view.background)
        for frame in frames
        for view in views
        if view.frame == frame.number
    ]


def on_background(frame: Image.Image, background: int) -> Image.Image:
    if frame.mode == "RGB":
        return frame
    *colours, alpha = frame.split()
    shows_through = alpha.point([round(background * (255 - level) / 255) for level in range(256)])
    return Image.merge("RGB", [ImageChops.add(band, shows_through) for band in colours])


def _shrunk(image: Image.Image, max_pixels: int) -> Image.Image:
    scale = math.sqrt(max_pixels / (image.width * image.height))
    if scale >= 1:
        return image
    return image.resize((math.ceil(image.width * scale), math.ceil(image.height * scale)), Image.Resampling.BOX)
