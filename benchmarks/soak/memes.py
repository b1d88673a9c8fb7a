"""Harmless memes, no two alike, so that no cache can help with any."""

import random
import string
from io import BytesIO

from PIL import Image


def picture(dice: random.Random, size: tuple[int, int] = (640, 480), frames: int = 1) -> bytes:
    """A blur of colour."""
    first, *more = (Image.frombytes("RGB", (32, 24), dice.randbytes(32 * 24 * 3)).resize(size) for _ in range(frames))
    file = BytesIO()
    if more:
        first.save(file, "GIF", save_all=True, append_images=more, duration=500)
    else:
        first.save(file, "JPEG")
    return file.getvalue()


def text(dice: random.Random, words: int = 12) -> str:
    return " ".join("".join(dice.choices(string.ascii_lowercase, k=3)) for _ in range(words))
