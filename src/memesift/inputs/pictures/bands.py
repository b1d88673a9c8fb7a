"""Reads a picture's bytes a few rows at a time. `Image.tobytes` makes two whole copies, which is slow for a photo."""

from collections.abc import Iterator

from PIL import Image

_PIXELS_AT_ONCE = 1 << 16  # they stay in the processor's cache


def bytes_by_band(image: Image.Image) -> Iterator[bytes]:
    """Yields the parts of `image.tobytes()`, from the top down."""
    step = max(_PIXELS_AT_ONCE // image.width, 1)
    for top in range(0, image.height, step):
        yield image.crop((0, top, image.width, min(top + step, image.height))).tobytes()
