"""Turns one line of a picture into text."""

import math

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from rapidocr.utils.process_img import get_rotate_crop_image

from memesift.inputs.reader.legibility import is_fully_read, is_shaped_like_writing
from memesift.inputs.reader.lines import Box, Line
from memesift.inputs.reader.sessions import Session

_HEIGHT = 48  # The network takes lines of this height.
_WIDEST = 2400  # A longer line is squeezed to this, which bounds the memory of a run.
_LARGE_LINE = 0.055  # This is a height, as a share of the side of a square with the picture's area.
_BEYOND_DOUBT = 0.93
_SURELY_UPRIGHT = 0.85
_BLANK = 0
_LIKELY_SPACE = 0.02


class Recogniser:
    def __init__(self, gpu: bool) -> None:
        self._session = Session("PP-OCRv6_rec_small.onnx", gpu)
        self._characters = ["", *self._session.metadata["character"].splitlines(), " "]

    def recognise(self, image: Image.Image, box: Box, retry: bool) -> Line:
        """Reads one line. With `retry`, a doubtful line is read again, stretched and then upside down."""
        pixels = _cut_out(image, box)
        # Time grows with width. Large writing reads as well when squeezed, and small writing better when stretched.
        large = box.height > _LARGE_LINE * math.sqrt(image.width * image.height)
        line = self._read(pixels, box, stretch=0.85 if large else 1.1)
        if not retry or not is_shaped_like_writing(box):
            return line
        if is_fully_read(line) and line.confidence >= _BEYOND_DOUBT:
            return line
        if line.characters >= box.aspect:  # A narrow font needs more room for each letter.
            line = max(line, self._read(pixels, box, stretch=1.4), key=lambda each: each.confidence * each.characters)
        if is_fully_read(line) and line.confidence >= _SURELY_UPRIGHT:
            return line
        turned = self._read(pixels.rotate(180), box.turned(2), stretch=1.0)
        return turned if is_fully_read(turned) and turned.confidence >= _BEYOND_DOUBT else line

    def _read(self, pixels: Image.Image, box: Box, stretch: float) -> Line:
        width = min(_WIDEST, max(_HEIGHT // 2, round(_HEIGHT * stretch * box.aspect)))
        return Line(box, *decode(self._session.run(pixels.resize((width, _HEIGHT)))[0], self._characters))


def decode(probabilities: NDArray[np.float32], characters: list[str]) -> tuple[str, float]:
    """Returns the text and its confidence, by greedy CTC decoding of an array of shape (steps, classes).

    The network tends to run upper-case words together, so a small probability of a space outweighs a blank step.
    """
    best, space = probabilities.argmax(axis=1), len(characters) - 1
    best[(best == _BLANK) & (probabilities[:, space] > _LIKELY_SPACE)] = space
    steps = np.flatnonzero((best != _BLANK) & (np.diff(best, prepend=_BLANK) != 0))
    text = " ".join("".join(characters[index] for index in best[steps]).split())
    written = steps[best[steps] != space]
    return text, float(probabilities[written, best[written]].mean()) if text else 0.0


def _cut_out(image: Image.Image, box: Box) -> Image.Image:
    corners = np.array(box, np.float32)
    (left, top), (right, bottom) = corners.min(axis=0).astype(int), corners.max(axis=0).astype(int) + 1
    around = np.asarray(image.crop((left, top, right, bottom)))
    return Image.fromarray(get_rotate_crop_image(around, corners - np.array([left, top], np.float32)))
