"""Draws a sentence as a picture, as a meme that is nothing but its caption would show it."""

import random
import textwrap
from io import BytesIO

from PIL import Image, ImageDraw, ImageFont

from memesift.inputs.memes import decode_meme
from memesift.schema.meme import Meme
from memesift.schema.verdict import Submission

_SIDE = 448


def captioned(text: str, draw: random.Random) -> Meme:
    background = draw.choice([(255, 255, 255), (0, 0, 0), tuple(draw.choices(range(256), k=3))])
    image = Image.new("RGB", (_SIDE, _SIDE), background)
    shown = draw.choice([text.upper(), text.capitalize()])
    ImageDraw.Draw(image).multiline_text(
        (_SIDE / 2, _SIDE / 2),
        textwrap.fill(shown, 22),
        fill="black" if sum(background) > 3 * 128 else "white",
        font=ImageFont.load_default(draw.randint(24, 32)),
        anchor="mm",
        align="center",
    )
    file = BytesIO()
    image.save(file, "PNG")
    return decode_meme(Submission(image=file.getvalue(), text=text))
