"""Reads the words in a picture, with the models that RapidOCR's wheel holds."""

import math
import os
import threading
from functools import cached_property
from importlib.metadata import version
from typing import TYPE_CHECKING, NamedTuple

from cachetools import cached
from PIL import Image

from memesift.inputs.reader.layout import join_lines
from memesift.inputs.reader.legibility import is_trusted, is_unreadable

if TYPE_CHECKING:
    from memesift.inputs.reader.detector import Detector
    from memesift.inputs.reader.recogniser import Recogniser

# ONNX Runtime sends usage events to Microsoft unless this is set before it is imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

_REVISION = 1  # Readings are cached under the reader's identity, so raise this with any change to what is read.
_MAX_PIXELS = 4_000_000
_MAX_LENGTH = 500  # This bounds the sum of the lines' lengths, each in its own heights. It is about 300 English words.
_MAX_LENGTH_RETRIED = 100


class Reading(NamedTuple):
    text: str  # in reading order, and empty if the picture has no words
    unreadable: bool  # whether the picture has prominent writing that is missing from `text`


class Reader:
    """Loads its models at the first read. Several threads may read at once, and each read uses one CPU thread."""

    def __init__(self, gpu: bool = False) -> None:
        self._gpu = gpu

    @cached_property
    def identity(self) -> str:
        return f"rapidocr-{version('rapidocr')}-r{_REVISION}"

    def read(self, image: Image.Image) -> Reading:
        detector, recogniser = _networks(self._gpu)
        if image.mode != "RGB":
            image = image.convert("RGB")
        if image.width * image.height > _MAX_PIXELS:
            image = image.reduce(math.ceil(math.sqrt(image.width * image.height / _MAX_PIXELS)))
        lines, length = [], 0.0
        for box in sorted(detector.find_lines(image), key=lambda box: (-box.height, box.top_left[::-1])):
            length += max(2.0, box.aspect)
            if length > _MAX_LENGTH:
                break
            lines.append(recogniser.recognise(image, box, retry=length <= _MAX_LENGTH_RETRIED))
        text = join_lines([line for line in lines if is_trusted(line)])
        # Any line past the limit makes the picture unreadable, or else filler in larger letters could hide it.
        return Reading(text, length > _MAX_LENGTH or is_unreadable(lines, text, image.width * image.height))


@cached({}, condition=threading.Condition())  # threads wait for one load
def _networks(gpu: bool) -> "tuple[Detector, Recogniser]":
    """Loads the networks once in a process, however many versions it has loaded."""
    # These import ONNX Runtime and OpenCV, which a process that never reads should not pay for.
    from memesift.inputs.reader.detector import Detector
    from memesift.inputs.reader.recogniser import Recogniser

    return Detector(gpu), Recogniser(gpu)
