"""Collects the writing of a video's frames that are not scored whole, as strips that are laid out in collages."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from PIL import Image

from memesift.inputs.pictures.edges import MIN_WRITING, Look, Writing
from memesift.inputs.pictures.views import Box, Size

MAX_COLLAGES = 2

_GAP, _GAP_COLOUR = 2, 128
_MAX_MARGIN = 8
_TICK_LENGTH = 1.8  # times its height, which is two digits
_TICK_HEIGHT = 1 / 6  # of the frame's shorter side
_CLOCK_LENGTH = 4  # heights to either side of a tick
_MIN_TICKS, _SHARE_OF_TICKS = 3, 0.6
_FRAMES_IN_MEMORY = 3 * MAX_COLLAGES  # by area. It leaves room for a clock, which is recognised only later


class Strip(NamedTuple):
    """Its boxes are in the pixels of its `look`."""

    position: int
    look: Look
    writing: Writing
    box: Box
    changed: Box
    """The part of `box` whose writing is new."""
    is_tick: bool
    """Whether no more than about two characters are new."""
    pixels: Image.Image | None = None


Collage = list[tuple[Strip, tuple[int, int]]]
"""Strips, each with the place of its top left corner. A collage has the size of a frame."""


class Strips:
    def __init__(self) -> None:
        self._strips: list[Strip] = []

    def needed_for(self, position: int, look: Look, writing: Writing, other: Look) -> list[Strip]:
        """Returns a strip for each line of a sample's writing that is neither in the other sample nor in a strip."""
        strips = []
        for line in writing.missing_from(other).lines():
            _, top, _, bottom = changed = line.box()
            beside = (each for each in self._strips if each.box[1] < bottom and top < each.box[3])
            row, height = writing.between(top, bottom), bottom - top
            from_strips = (row.missing_from_either(each.look, each.box, other) for each in beside)
            new = min([row.missing_from(other), *from_strips], key=lambda each: each.amount)
            if new.amount >= MIN_WRITING:
                left, _, right, _ = row.box()  # with the words that stay
                margin = min(2 + height // 5, _MAX_MARGIN)
                box = _widened((left, top, right, bottom), height, margin, look.size)
                is_tick = new.length() <= _TICK_LENGTH * height and height <= _TICK_HEIGHT * min(look.size)
                strips.append(Strip(position, look, line, box, changed, is_tick))
        return strips

    def add(self, strips: Sequence[Strip], pixels: Callable[[], Image.Image]) -> None:
        """Cuts the strips out of their sample's pixels, unless there are already far too many to be scored."""
        if strips and sum(_area(each.box) for each in self._strips) < _FRAMES_IN_MEMORY * _area(
            (0, 0, *strips[0].look.size)
        ):
            image = pixels()
            strips = [
                each._replace(pixels=image.crop(_scaled(each.box, each.look.size, image.size))) for each in strips
            ]
        self._strips += strips

    def forget_shown_by(self, looks: Sequence[Look]) -> None:
        def is_shown(writing: Writing) -> bool:
            return any(writing.missing_from(look).amount < min(MIN_WRITING, writing.amount / 8) for look in looks)

        self._strips = [each for each in self._strips if not is_shown(each.writing)]

    def forget_if_only_ticks(self) -> None:
        if not any(_without_clocks(self._strips, min_ticks=1)):
            self._strips = []

    def collages(self, *more: Strip) -> list[Collage]:
        """Lays the strips out like words on pages, in the order of their times. It leaves clocks out."""
        collages: list[Collage] = []
        x = y = below = 0
        for strip in sorted(_without_clocks([*self._strips, *more]), key=lambda each: each.position):
            (left, top, right, bottom), (width, height) = strip.box, strip.look.size
            if x + right - left > width:
                x, y = 0, below
            if not collages or y + bottom - top > height:
                collages.append([])
                x = y = below = 0
            collages[-1].append((strip, (x, y)))
            x, below = x + right - left + _GAP, max(below, y + bottom - top + _GAP)
        return collages


def draw(collage: Collage, size: Size) -> Image.Image:
    """Draws a collage at the size of a scored frame. It is in RGBa if any strip is, and otherwise in RGB."""
    cut = [(strip, place, strip.pixels) for strip, place in collage if strip.pixels]
    canvas = Image.new("RGBA", size, (*[_GAP_COLOUR] * 3, 255))
    for strip, (x, y), pixels in cut:
        left, top, right, bottom = strip.box
        left, top, right, bottom = _scaled((x, y, x + right - left, y + bottom - top), strip.look.size, size)
        if max(abs(pixels.width - right + left), abs(pixels.height - bottom + top)) > 1:  # the frames' size changes
            pixels = pixels.resize((max(1, right - left), max(1, bottom - top)))
        canvas.paste(pixels.convert("RGBA"), (left, top))
    return canvas.convert("RGB" if all(pixels.mode == "RGB" for *_, pixels in cut) else "RGBa")


def _without_clocks(strips: Iterable[Strip], min_ticks: int = _MIN_TICKS) -> Iterator[Strip]:
    """A clock or a counter is a small place where the writing changes again and again, nearly always by a tick."""
    strips, clocks = list(strips), list[Box]()
    for tick in (each for each in strips if each.is_tick):
        if not any(_is_inside(tick.changed, clock) for clock in clocks):
            height = tick.changed[3] - tick.changed[1]
            place = _widened(tick.changed, _CLOCK_LENGTH * height, height // 2, tick.look.size)
            there = [each.is_tick for each in strips if _is_inside(each.changed, place)]
            if sum(there) >= max(min_ticks, _SHARE_OF_TICKS * len(there)):
                clocks.append(place)
    return (each for each in strips if not any(_is_inside(each.changed, clock) for clock in clocks))


def _is_inside(box: Box, other: Box) -> bool:
    return other[0] <= box[0] and other[1] <= box[1] and box[2] <= other[2] and box[3] <= other[3]


def _widened(box: Box, across: int, down: int, size: Size) -> Box:
    return max(0, box[0] - across), max(0, box[1] - down), min(size[0], box[2] + across), min(size[1], box[3] + down)


def _scaled(box: Box, size: Size, new: Size) -> Box:
    left, top, right, bottom = (each * new[at % 2] // size[at % 2] for at, each in enumerate(box))
    return left, top, max(right, left + 1), max(bottom, top + 1)


def _area(box: Box) -> int:
    return (box[2] - box[0]) * (box[3] - box[1])
