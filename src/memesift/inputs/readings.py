"""Decides which pictures are read, reads each view that is scored, and caches the result."""

import threading
from collections.abc import Callable

from cachetools import TTLCache
from PIL import Image, ImageDraw, ImageFont

from memesift.inputs.memes import picture_text, with_reading
from memesift.inputs.reader import Reader
from memesift.inputs.text import normalise
from memesift.schema import limits
from memesift.schema.meme import Meme, Picture, PictureText, ReadText
from memesift.schema.settings import Settings
from memesift.schema.submission import storable

StoredReadings = Callable[[str, str], PictureText | None]
"""Finds an earlier reading by the picture's digest and the reader's identity."""

_CACHE_CHARACTERS = 2**21
_CACHE_SECONDS = 600  # short, because `forget` cannot reach another process's memory


class MemeReader:
    """Reads the words in memes' pictures. It is thread-safe, and loads the networks for the first picture."""

    def __init__(self, mode: ReadText, gpu: bool = False, stored: StoredReadings | None = None) -> None:
        self.mode = mode
        self._reader = Reader(gpu)
        self._stored = stored
        self._lock = threading.Lock()
        self._recent: TTLCache[str, PictureText] = TTLCache(
            _CACHE_CHARACTERS, _CACHE_SECONDS, getsizeof=lambda reading: len(reading.as_read) + 256
        )

    @classmethod
    def from_settings(cls, settings: Settings, stored: StoredReadings | None = None) -> "MemeReader":
        return cls(settings.read_text, settings.device != "cpu", stored)

    @property
    def terms(self) -> str:
        """A string that is equal for two readers that read the same pictures in the same way."""
        return self.mode if self.mode == "never" else f"{self.mode} {self._reader.identity}"

    def will_read(self, meme: Meme) -> bool:
        wanted = self.mode == "always" or (self.mode == "missing" and not meme.sent_text)
        return wanted and meme.picture is not None and meme.reading is None

    def read(self, meme: Meme, *, remember: bool = True) -> Meme:
        """Returns the meme with the words in its picture, if `read_text` asks for them."""
        if meme.picture is None or not self.will_read(meme):
            return meme
        return with_reading(meme, self.read_picture(meme.picture, remember=remember))

    def read_picture(self, picture: Picture, *, remember: bool = True) -> PictureText:
        with self._lock:
            reading = self._recent.get(picture.digest)
        if reading:
            return reading
        stored = self._stored and self._stored(picture.digest, self._reader.identity)
        reading = stored or _read_views(self._reader, picture)
        if remember:
            with self._lock:
                self._recent[picture.digest] = reading
        return reading

    def warm_up(self) -> None:
        """Loads and runs both networks, so that no request waits for that."""
        if self.mode != "never":
            image = Image.new("RGB", (320, 96), "white")
            ImageDraw.Draw(image).text((16, 20), "Warming up", "black", ImageFont.load_default(48))
            self._reader.read(image)


NO_READER = MemeReader("never")


def _read_views(reader: Reader, picture: Picture) -> PictureText:
    readings = [reader.read(view.pixels()) for view in picture.views()]
    lines: dict[str, str] = {}
    for reading in readings:
        line = " ".join(storable(reading.text).split())
        lines.setdefault(normalise(line), line)
    words = "\n".join(line for normalised, line in lines.items() if normalised)
    unreadable = any(reading.unreadable for reading in readings) or len(words) > limits.TEXT_CHARACTERS
    return picture_text(words[: limits.TEXT_CHARACTERS], unreadable, reader.identity)
