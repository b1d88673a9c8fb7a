"""Picture decoding. Trained models depend on it: a change in its output needs a new `PREPROCESSING` version."""

import hashlib
import threading
from collections.abc import Callable
from dataclasses import replace
from io import BytesIO

import numpy as np
import pdqhash
from cachetools import LRUCache
from PIL import Image, ImageOps, UnidentifiedImageError

from memesift.schema import limits
from memesift.schema.errors import BadPictureError, TooLargeError
from memesift.schema.meme import Picture

FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "AVIF", "BMP", "TIFF")
GREY = (128, 128, 128)

_PIXELS_HELD = 4_000_000
_PDQ_SIDE = 256  # PDQ works at 64 x 64, so more pixels only cost time
_PDQ_MIN_QUALITY = 50
_LARGEST_SHOWN = (2000, 2000)

_hashes_of_files: LRUCache[bytes, tuple[str, bytes | None]] = LRUCache(10_000)
_hashes_lock = threading.Lock()


def decode_picture(data: bytes, stem: str | None = None) -> Picture:
    """A file that came lately is not decoded until its pixels are needed, which with cached features is never."""
    file, pixels = hashlib.sha256(data).digest(), lambda: decode_pixels(data)
    with _hashes_lock:
        hashes = _hashes_of_files.get(file)
    if hashes is None:
        image = decode_pixels(data)
        hashes = hashlib.sha256(f"{image.width}x{image.height}:".encode() + image.tobytes()).hexdigest(), _pdq(image)
        with _hashes_lock:
            _hashes_of_files[file] = hashes
        if image.width * image.height <= _PIXELS_HELD:  # a batch of larger ones would take gigabytes
            return Picture(hashes[0], lambda: image, hashes[1], stem)
    return Picture(hashes[0], pixels, hashes[1], stem)


def read_again(picture: Picture, read: Callable[[], bytes]) -> Picture:
    """The same picture, holding neither its pixels nor its file."""
    return replace(picture, pixels=lambda: decode_pixels(read()))


def known_picture(read: Callable[[], bytes], digest: str, pdq: bytes | None, view_count: int) -> Picture:
    """One that was decoded before. Its file is read only if its pixels are needed."""
    return Picture(digest, lambda: decode_pixels(read()), pdq, view_count=view_count)


def for_a_viewer(data: bytes) -> tuple[bytes, str]:
    """A new file of what the model sees, and its media type. Nothing of the sender's file is in it but pixels."""
    image, file = decode_pixels(data), BytesIO()
    image.thumbnail(_LARGEST_SHOWN)
    image.info.clear()
    image.save(file, "JPEG", quality=90)
    return file.getvalue(), "image/jpeg"


def decode_pixels(data: bytes) -> Image.Image:
    """What a viewer sees: upright, 8-bit RGB. The format is told by content, never by name."""
    if not data:
        raise BadPictureError("The picture is an empty file.")
    try:
        image = Image.open(BytesIO(data), formats=FORMATS)
        if image.width * image.height > limits.PICTURE_PIXELS:
            raise Image.DecompressionBombError
        return _to_rgb(ImageOps.exif_transpose(image))
    except Image.DecompressionBombError:
        raise TooLargeError(f"The picture has more than {limits.PICTURE_PIXELS // 10**6} megapixels.") from None
    except UnidentifiedImageError:
        raise BadPictureError(f"The file is not a picture in a supported format ({', '.join(FORMATS)}).") from None
    except Exception as error:  # Pillow's decoders raise many kinds on damaged data
        raise BadPictureError(f"The picture is damaged or cut off: {error}") from None


def _to_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I;16"):  # convert() would clip all but the darkest levels to white
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.has_transparency_data:  # on grey, both black and white lettering stay visible
        image = Image.alpha_composite(Image.new("RGBA", image.size, GREY), image.convert("RGBA"))
    return image.convert("RGB")


def _pdq(image: Image.Image) -> bytes | None:
    bits, quality = pdqhash.compute(np.asarray(image.resize((_PDQ_SIDE, _PDQ_SIDE), Image.Resampling.BOX)))
    return np.packbits(bits.astype(np.uint8)).tobytes() if quality >= _PDQ_MIN_QUALITY else None
