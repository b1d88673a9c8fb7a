"""The types for a line of writing: its box in the picture, and its recognised text."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Point = tuple[float, float]


class Box(NamedTuple):
    """The corners of a line in pixels. They are named as a person who holds the line upright sees them."""

    top_left: Point
    top_right: Point
    bottom_right: Point
    bottom_left: Point

    @classmethod
    def from_corners(cls, corners: NDArray[np.floating]) -> "Box":
        return cls(*((float(x), float(y)) for x, y in corners))

    @property
    def length(self) -> float:
        return math.dist(self.top_left, self.top_right)

    @property
    def height(self) -> float:
        return math.dist(self.top_left, self.bottom_left)

    @property
    def area(self) -> float:
        return self.length * self.height

    @property
    def aspect(self) -> float:
        return self.length / self.height

    def turned(self, quarters: int) -> "Box":
        """Returns the same place, for writing that is turned clockwise by that many quarter turns."""
        return Box(*self[quarters:], *self[:quarters])


class Line(NamedTuple):
    box: Box
    text: str = ""
    confidence: float = 0.0  # the mean probability of its characters, without the spaces

    @property
    def characters(self) -> int:
        return len(self.text) - self.text.count(" ")
