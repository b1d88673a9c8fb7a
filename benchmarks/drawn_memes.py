"""Draws sentences on photos, in the styles that memes use."""

import random
from functools import cache
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

from PIL import Image, ImageDraw, ImageFont, ImageOps

# Debian's fonts-noto-core, fonts-dejavu-core, fonts-liberation, fonts-bebas-neue and fonts-wqy-microhei hold these.
CJK_FONT = "wqy-microhei"
SIZES = [(400, 400), (512, 384), (512, 512), (600, 800), (800, 600), (1080, 1080)]


class Style(NamedTuple):
    font: str
    letter_size: float  # as a share of the picture's width
    upper_case: bool = False
    outlined: bool = True  # white with a black outline at the top and bottom, or else black on a white bar


STYLES = {
    "Upper case, outlined": Style("DejaVuSans-Bold", 0.06, upper_case=True),
    "Upper case, outlined, narrow": Style("BebasNeue-Bold", 0.1, upper_case=True),
    "Mixed case, outlined": Style("NotoSans-Bold", 0.055),
    "Caption bar": Style("LiberationSans-Regular", 0.05, outlined=False),
    "Caption bar, small serif": Style("LiberationSerif-Regular", 0.028, outlined=False),
    "Small, outlined": Style("DejaVuSans", 0.028),
}


def draw_meme(photo: Image.Image, sentence: str, style: Style, draw: random.Random) -> Image.Image:
    """Returns the picture as it looks after JPEG compression."""
    image = ImageOps.fit(photo.convert("RGB"), draw.choice(SIZES))
    size = round(style.letter_size * image.width)
    font = ImageFont.truetype(_font_file(style.font), size)
    lines = _wrap(sentence.upper() if style.upper_case else sentence, font, 0.92 * image.width)
    pen, pitch = ImageDraw.Draw(image), 1.2 * size
    if not style.outlined:
        pen.rectangle([0, 0, image.width, pitch * len(lines) + size], "white")
    for row, line in enumerate(lines):
        at_bottom = style.outlined and row >= len(lines) / 2
        y = image.height - size / 2 - pitch * (len(lines) - row - 0.5) if at_bottom else size / 2 + pitch * (row + 0.5)
        outline = max(1, size // 14) if style.outlined else 0
        colour = "white" if style.outlined else "black"
        pen.text((image.width / 2, y), line, colour, font, "mm", stroke_width=outline, stroke_fill="black")
    file = BytesIO()
    image.save(file, "JPEG", quality=80)
    return Image.open(file).convert("RGB")


def _wrap(sentence: str, font: ImageFont.FreeTypeFont, width: float) -> list[str]:
    space = " " if " " in sentence else ""
    first, *others = sentence.split() if space else sentence
    lines = [first]
    for word in others:
        if font.getlength(lines[-1] + space + word) <= width:
            lines[-1] += space + word
        else:
            lines.append(word)
    return lines


@cache
def _font_file(name: str) -> Path:
    for file in Path("/usr/share/fonts").rglob(f"{name}.*"):
        return file
    raise SystemExit(f"The font {name} is not installed. docs/reading.md lists the packages to install.")
