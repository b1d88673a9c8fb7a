"""Picture decoding. Trained models depend on it: a change in its output needs a new `DECODING` version."""

import hashlib
import threading
from collections.abc import Callable
from dataclasses import replace

from cachetools import LRUCache
from PIL import Image

from memesift.inputs.pictures.frames import Frames
from memesift.inputs.pictures.sheet import sheet_of
from memesift.inputs.pictures.survey import Survey, survey
from memesift.inputs.pictures.views import WHITE, laid_on, render
from memesift.schema.meme import PDQ_BYTES, Picture

_PIXELS_HELD = 4_000_000  # a batch of larger ones would take gigabytes

_surveys_of_files: LRUCache[bytes, Survey] = LRUCache(10_000)
_surveys_lock = threading.Lock()


def decode_picture(data: bytes, stem: str | None = None) -> Picture:
    """A file that came lately is not decoded until its pixels are needed, which with cached features is never."""
    found, first = _surveyed(data, is_new=True)
    picture = known_picture(lambda: data, found.digest, found.fingerprint, len(found.views))
    picture = replace(picture, stem=stem, cut_off=found.cut_off)
    if first and first.width * first.height <= _PIXELS_HELD:
        return replace(picture, pixels=lambda: laid_on(first, WHITE))
    return picture


def read_again(picture: Picture, read: Callable[[], bytes]) -> Picture:
    """The same picture, holding neither its pixels nor its file."""
    known = known_picture(read, picture.digest, picture.fingerprint, picture.view_count)
    return replace(known, stem=picture.stem, cut_off=picture.cut_off)


def known_picture(read: Callable[[], bytes], digest: str, fingerprint: bytes | None, view_count: int) -> Picture:
    """One that was decoded before. Its file is read only if its pixels are needed."""

    def further_pixels() -> list[Image.Image]:
        data = read()
        return render(data, _surveyed(data)[0].views[1:])

    pdq, plain = (fingerprint, None) if len(fingerprint or b"") == PDQ_BYTES else (None, fingerprint)
    return Picture(
        digest,
        lambda: decode_pixels(read()),
        pdq,
        view_count=view_count,
        further_pixels=further_pixels,
        plain_fingerprint=plain,
    )


def decode_pixels(data: bytes) -> Image.Image:
    """The first view: upright, 8-bit RGB."""
    return laid_on(next(Frames(data).read({0})).pixels, WHITE)


def for_a_viewer(data: bytes) -> tuple[bytes, str]:
    """A new file that shows every view, and its media type. Nothing of the sender's file is in it but pixels."""
    return sheet_of(data, _surveyed(data)[0].views), "image/jpeg"


def _surveyed(data: bytes, is_new: bool = False) -> tuple[Survey, Image.Image | None]:
    """With the first frame, if the file had to be decoded."""
    file = hashlib.sha256(data).digest()
    with _surveys_lock:
        if found := _surveys_of_files.get(file):
            return found, None
    found, first = survey(data, is_new)
    with _surveys_lock:
        _surveys_of_files[file] = found
    return found, first
