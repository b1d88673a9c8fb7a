"""Draws a sentence on a picture, as a meme would show it."""

import random
import textwrap
from io import BytesIO

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from memesift.inputs.memes import decode_meme
from memesift.schema.meme import Meme
from memesift.schema.submission import Submission

_SIDE = 448


def captioned(text: str, draw: random.Random) -> Meme:
    """Returns a meme that shows the text on a generated background."""
    return decode_meme(Submission(image=draw_caption(text, _background(draw), draw), text=text))


def draw_caption(text: str, background: Image.Image, draw: random.Random) -> bytes:
    """Returns a JPEG, with the text in outlined letters at the top, in the middle or at the bottom."""
    image = background.convert("RGB").resize((_SIDE, _SIDE))
    font = ImageFont.load_default(draw.randint(20, 30))
    lines = textwrap.fill(draw.choice([text.upper(), text.capitalize()]), 24)
    height, anchor = draw.choice([(10, "ma"), (_SIDE / 2, "mm"), (_SIDE - 10, "md")])
    ImageDraw.Draw(image).multiline_text(
        (_SIDE / 2, height), lines, "white", font, anchor, align="center", stroke_width=2, stroke_fill="black"
    )
    file = BytesIO()
    image.save(file, "JPEG", quality=85)
    return file.getvalue()


def _background(draw: random.Random) -> Image.Image:
    """Draws noise at several scales, like a photo's, with a few sharp-edged shapes. One in five is plain."""
    noise = np.random.default_rng(draw.getrandbits(32))
    image = Image.new("RGB", (_SIDE, _SIDE), draw.choice([(255, 255, 255), (0, 0, 0)]))
    if draw.random() < 0.2:
        return image
    for cells in (3, 9, 40, 200):
        layer = Image.fromarray(noise.integers(256, size=(cells, cells, 3), dtype=np.uint8))
        image = Image.blend(image, layer.resize(image.size, Image.Resampling.BICUBIC), (2 / cells) ** 0.5)
        canvas = ImageDraw.Draw(image)
        for _ in range(draw.randint(0, 5)):
            (left, right), (top, bottom) = (sorted(draw.sample(range(_SIDE), 2)) for _ in range(2))
            shape = draw.choice([canvas.ellipse, canvas.rectangle])
            shape((left, top, right, bottom), tuple(draw.choices(range(256), k=3)))
    return image
