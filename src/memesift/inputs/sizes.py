"""A picture's size, without decoding it."""

from io import BytesIO

from PIL import Image

from memesift.inputs.pictures import FORMATS


def stated_pixels(data: bytes) -> int:
    """By its header. 0 for a file that cannot be opened, which decoding will refuse."""
    try:
        with Image.open(BytesIO(data), formats=FORMATS) as image:
            return image.width * image.height
    except Exception:  # Pillow raises many kinds on damaged data
        return 0
