"""Reads the words in a picture, with the models that RapidOCR's wheel holds."""

import threading
from importlib.metadata import version
from typing import TYPE_CHECKING, NamedTuple

from PIL import Image

if TYPE_CHECKING:
    from memesift.inputs.reader.networks import Networks

_REVISION = 0  # Readings are cached under the reader's identity, so raise this with any change to what is read.


class Reading(NamedTuple):
    text: str
    unreadable: bool


class Reader:
    def __init__(self, gpu: bool = False) -> None:
        self.identity = f"rapidocr-{version('rapidocr')}-r{_REVISION}"
        self._gpu = gpu
        self._networks: Networks | None = None
        self._loading = threading.Lock()

    def read(self, image: Image.Image) -> Reading:
        networks, image = self._load(), image.convert("RGB")
        lines = [networks.recognise(image, box) for box in networks.detect(image)[:40]]
        read = [text for text, confidence in lines if confidence >= 0.7]
        return Reading(" ".join(read), 2 * len(read) < len(lines))

    def _load(self) -> "Networks":
        with self._loading:
            if self._networks is None:
                from memesift.inputs.reader.networks import Networks

                self._networks = Networks(self._gpu)
            return self._networks
