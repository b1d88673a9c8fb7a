"""Generates harmless memes that are all different, so that no cache helps."""

import random
import string
from io import BytesIO

from PIL import Image


def picture(rng: random.Random, size: tuple[int, int] = (640, 480), frames: int = 1) -> bytes:
    """Returns a blurred picture of random colours."""
    first, *more = (Image.frombytes("RGB", (32, 24), rng.randbytes(32 * 24 * 3)).resize(size) for _ in range(frames))
    file = BytesIO()
    if more:
        first.save(file, "GIF", save_all=True, append_images=more, duration=500)
    else:
        first.save(file, "JPEG")
    return file.getvalue()


def text(rng: random.Random, words: int = 12) -> str:
    return " ".join("".join(rng.choices(string.ascii_lowercase, k=3)) for _ in range(words))
